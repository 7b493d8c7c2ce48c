#include "window/models/remembered_work.h"

#include <QCryptographicHash>
#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QSaveFile>

namespace opscope::gui {
namespace {

constexpr int workVersion = 1;
constexpr qsizetype mostWorkFiles = 300;
constexpr qint64 largestWorkFile = 16 << 20;

// Stored, so in the order of InputSource::Kind and ImageOptions::Layout but never renamed.
const QStringList kindWords = {"file", "constant", "random", "numbers", "zeroed", "clamped"};
const QStringList layoutWords = {"", "nhwc", "nchw"};

QString qt(const std::string& text) { return QString::fromStdString(text); }
std::string textIn(const QJsonValue& value) { return value.toString().toStdString(); }

QJsonArray toJson(const std::vector<double>& numbers) {
  QJsonArray array;
  for (const double number : numbers) array << number;
  return array;
}

std::vector<double> numbersIn(const QJsonValue& value) {
  std::vector<double> numbers;
  for (const QJsonValue number : value.toArray()) numbers.push_back(number.toDouble(NAN));
  return numbers;
}

QJsonObject toJson(const RememberedWork::Name& name) {
  return {{"kind", qt(name.kind)}, {"name", qt(name.name)}};
}
RememberedWork::Name nameIn(const QJsonValue& value) {
  return {textIn(value["kind"]), textIn(value["name"])};
}

// Text holds NaN, Inf and every seed, which JSON's numbers do not.
QJsonObject toJson(const RememberedWork::Input& input) {
  const InputSource& source = input.source;
  const ImageOptions& image = source.image;
  return {{"name", qt(input.name)},
          {"kind", kindWords[static_cast<int>(source.kind)]},
          {"path", qt(source.path)},
          {"entry", qt(source.entry)},
          {"text", qt(source.numbers)},
          {"value", QString::number(source.value, 'g', 17)},
          {"seed", QString::number(source.seed)},
          {"image", QJsonObject{{"width", image.width},
                                {"height", image.height},
                                {"bgr", image.bgr},
                                {"layout", layoutWords[static_cast<int>(image.layout)]},
                                {"mean", toJson(image.mean)},
                                {"scale", toJson(image.scale)}}}};
}

std::optional<RememberedWork::Input> inputIn(const QJsonValue& value) {
  const QJsonValue image = value["image"];
  const qsizetype kind = kindWords.indexOf(value["kind"].toString());
  const qsizetype layout = layoutWords.indexOf(image["layout"].toString());
  bool hasValue = false, hasSeed = false;
  const InputSource source{
      static_cast<InputSource::Kind>(kind),
      textIn(value["path"]),
      textIn(value["entry"]),
      textIn(value["text"]),
      value["value"].toString().toDouble(&hasValue),
      value["seed"].toString().toULongLong(&hasSeed),
      {image["width"].toInt(-1), image["height"].toInt(-1), image["bgr"].toBool(),
       static_cast<ImageOptions::Layout>(layout), numbersIn(image["mean"]), numbersIn(image["scale"])}};
  if (kind < 0 || layout < 0 || !hasValue || !hasSeed || source.image.width < 0 || source.image.height < 0)
    return std::nullopt;
  return RememberedWork::Input{textIn(value["name"]), source};
}

QJsonObject readWorkFile(const std::string& modelPath) {
  QFile file(qt(workFileOf(modelPath)));
  return file.open(QIODevice::ReadOnly) ? QJsonDocument::fromJson(file.read(largestWorkFile)).object()
                                        : QJsonObject();
}

}  // namespace

std::string workFileOf(const std::string& modelPath) {
  const QString given = qEnvironmentVariable("XDG_STATE_HOME");
  const QString state = QDir::isAbsolutePath(given) ? given : QDir::homePath() + "/.local/state";
  const QByteArray hash =
      QCryptographicHash::hash(QByteArray::fromStdString(modelPath), QCryptographicHash::Sha256);
  return (state + "/opscope/work/" + hash.toHex().first(32) + ".json").toStdString();
}

RememberedWork loadWork(const std::string& modelPath) {
  const QJsonObject json = readWorkFile(modelPath);
  if (json["version"] != workVersion) return {};
  RememberedWork work{.entry = textIn(json["entry"]),
                      .labels = textIn(json["labels"]),
                      .overlay = textIn(json["overlay"]),
                      .showsTensors = json["shows_tensors"].toBool()};
  const QJsonObject dims = json["dims"].toObject(), open = json["open"].toObject();
  for (auto dim = dims.begin(); dim != dims.end(); ++dim) {
    if (dim->toInteger(-1) >= 0) work.dims[dim.key().toStdString()] = dim->toInteger();
  }
  for (auto group = open.begin(); group != open.end(); ++group)
    work.open[group.key().toStdString()] = group->toBool();
  for (const QJsonValue item : json["inputs"].toArray()) {
    if (std::optional<RememberedWork::Input> input = inputIn(item)) work.inputs.push_back(std::move(*input));
  }
  for (const QJsonValue item : json["selection"].toArray()) work.selection.push_back(nameIn(item));
  if (json["expand"].toInt(-1) >= 0) work.expand = json["expand"].toInt();
  const QJsonValue view = json["view"];
  if (const double scale = view["scale"].toDouble(); scale > 1e-6 && scale < 100)
    work.view = {nameIn(view["anchor"]), view["x"].toDouble(), view["y"].toDouble(), scale};
  return work;
}

bool storeWork(const std::string& modelPath, const RememberedWork& work) {
  if (readWorkFile(modelPath).value("version").toInt() > workVersion)
    return true;  // A later release needs it.
  QJsonObject dims, open;
  QJsonArray inputs, selection;
  for (const auto& [name, size] : work.dims) dims[qt(name)] = static_cast<qint64>(size);
  for (const auto& [key, isOpen] : work.open) open[qt(key)] = isOpen;
  for (const RememberedWork::Input& input : work.inputs) inputs << toJson(input);
  for (const RememberedWork::Name& name : work.selection) selection << toJson(name);
  QJsonObject json{{"version", workVersion},
                   {"model", qt(modelPath)},
                   {"entry", qt(work.entry)},
                   {"dims", dims},
                   {"inputs", inputs},
                   {"labels", qt(work.labels)},
                   {"open", open},
                   {"selection", selection},
                   {"overlay", qt(work.overlay)},
                   {"shows_tensors", work.showsTensors}};
  if (work.expand) json["expand"] = *work.expand;
  if (const auto& view = work.view)
    json["view"] =
        QJsonObject{{"anchor", toJson(view->anchor)}, {"x", view->x}, {"y", view->y}, {"scale", view->scale}};
  QSaveFile file(qt(workFileOf(modelPath)));
  const QDir folder = QFileInfo(file.fileName()).dir();
  // Typed inputs may be private.
  if (!folder.mkpath(".") ||
      !QFile::setPermissions(folder.path(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner) ||
      !file.open(QIODevice::WriteOnly) || file.write(QJsonDocument(json).toJson()) < 0 || !file.commit())
    return false;
  for (const QFileInfo& old : folder.entryInfoList({"*.json"}, QDir::Files, QDir::Time).mid(mostWorkFiles))
    QFile::remove(old.filePath());
  return true;
}

}  // namespace opscope::gui

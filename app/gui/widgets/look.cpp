#include "gui/widgets/look.h"

#include <QAction>
#include <QApplication>
#include <QDir>
#include <QIconEngine>
#include <QLabel>
#include <QPainter>
#include <QStyleHints>
#include <QToolButton>

#include "base/files.h"
#include "paint/painter_surface.h"

namespace opscope::gui {
namespace {

// The names that resources/theme/window.qss uses, in light and in dark.
struct Swatch {
  const char* name;
  QRgb light;
  QRgb dark;
};
constexpr std::array swatches{
    Swatch{"panel", 0xf6f7f9, 0x23252b},   Swatch{"field", 0xffffff, 0x1b1d22},
    Swatch{"raised", 0xffffff, 0x30333b},  Swatch{"line", 0xe1e4e9, 0x33363e},
    Swatch{"border", 0xcdd2da, 0x454953},  Swatch{"hover", 0xeaedf1, 0x2e3138},
    Swatch{"text", 0x1d2129, 0xe3e5ea},    Swatch{"faint", 0x68707d, 0x969ca8},
    Swatch{"ghost", 0xaab0ba, 0x60656f},   Swatch{"accent", 0x2563d9, 0x78a9ff},
    Swatch{"inverse", 0xffffff, 0x101318}, Swatch{"chosen", 0xdce7fb, 0x2d3c58},
    Swatch{"alarm", 0xfdeceb, 0x482628},
};

QColor colorNamed(std::string_view name, bool dark) {
  const Swatch& swatch =
      *std::find_if(swatches.begin(), swatches.end(), [&](const Swatch& one) { return one.name == name; });
  return {dark ? swatch.dark : swatch.light};
}

QPalette paletteFor(bool dark) {
  using enum QPalette::ColorRole;
  const std::initializer_list<std::pair<QPalette::ColorRole, const char*>> roles{
      {Window, "panel"},       {WindowText, "text"},         {Base, "field"},      {AlternateBase, "panel"},
      {Text, "text"},          {Button, "raised"},           {ButtonText, "text"}, {PlaceholderText, "faint"},
      {Highlight, "accent"},   {HighlightedText, "inverse"}, {Link, "accent"},     {LinkVisited, "accent"},
      {Mid, "border"},         {Midlight, "line"},           {Light, "hover"},     {Dark, "ghost"},
      {ToolTipBase, "raised"}, {ToolTipText, "text"}};
  QPalette palette(colorNamed("panel", dark));
  for (const auto& [role, name] : roles) palette.setColor(role, colorNamed(name, dark));
  for (const auto role : {WindowText, Text, ButtonText}) {
    palette.setColor(QPalette::Disabled, role, colorNamed("ghost", dark));
  }
  return palette;
}

void useColors(bool dark) {
  const QString folder = QString::fromStdString(installedPath("share/opscope/resources/theme"));
  QDir::setSearchPaths("theme", {folder});
  QFile file("theme:window.qss");
  QString sheet = file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
  for (const Swatch& swatch : swatches)
    sheet.replace(u'@' + QString(swatch.name), colorNamed(swatch.name, dark).name());
  QApplication::setPalette(paletteFor(dark));
  qApp->setStyleSheet(sheet);
}

bool isDark(const QPalette& palette) { return palette.color(QPalette::Window).lightness() < 128; }

bool systemIsDark() {
#if QT_VERSION >= QT_VERSION_CHECK(6, 5, 0)
  return QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark;
#else
  static const bool dark = isDark(QApplication::palette());  // Before our own palette replaces it.
  return dark;
#endif
}

void setUpOnce() {
  QApplication::setStyle("Fusion");
  QFont font = QApplication::font();
  font.setFamilies({"Inter", font.family()});
  QApplication::setFont(font);
#if QT_VERSION >= QT_VERSION_CHECK(6, 5, 0)
  QObject::connect(QGuiApplication::styleHints(), &QStyleHints::colorSchemeChanged, qApp,
                   [] { applyLook(savedColorScheme()); });
#endif
}

struct Glyph {  // On a grid of 16 by 16.
  QList<QPolygonF> lines;
  QList<QRectF> circles;
};

Glyph glyphOf(Icon which) {
  const auto line = [](std::initializer_list<QPointF> points) { return QPolygonF(QList<QPointF>(points)); };
  switch (which) {
    case Icon::Back: return {{line({{10, 3}, {5, 8}, {10, 13}})}};
    case Icon::Forward: return {{line({{6, 3}, {11, 8}, {6, 13}})}};
    case Icon::Fit:
      return {{line({{2.5, 6}, {2.5, 2.5}, {6, 2.5}}), line({{10, 2.5}, {13.5, 2.5}, {13.5, 6}}),
               line({{13.5, 10}, {13.5, 13.5}, {10, 13.5}}), line({{6, 13.5}, {2.5, 13.5}, {2.5, 10}})}};
    case Icon::ZoomIn: return {{line({{3.5, 8.5}, {13.5, 8.5}}), line({{8.5, 3.5}, {8.5, 13.5}})}};
    case Icon::ZoomOut: return {{line({{3.5, 8.5}, {13.5, 8.5}})}};
    case Icon::Trace:
      return {{line({{8, 5.5}, {8, 8}, {4.5, 10.8}}), line({{8, 8}, {11.5, 10.8}})},
              {{6, 1.5, 4, 4}, {1.5, 10.5, 4, 4}, {10.5, 10.5, 4, 4}}};
    case Icon::Find: return {{line({{10.2, 10.2}, {13.5, 13.5}})}, {{2.5, 2.5, 9, 9}}};
    case Icon::Close: return {{line({{4, 4}, {12, 12}}), line({{12, 4}, {4, 12}})}};
  }
  return {};
}

class LineIcon : public QIconEngine {
 public:
  explicit LineIcon(Icon which) : which_(which) {}

  QIconEngine* clone() const override { return new LineIcon(which_); }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap pixmap(size);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    paint(&painter, pixmap.rect(), mode, state);
    return pixmap;
  }

  void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override {
    const char* color = mode == QIcon::Disabled ? "ghost" : state == QIcon::On ? "accent" : "faint";
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->translate(rect.topLeft());
    painter->scale(rect.width() / 16.0, rect.height() / 16.0);
    painter->setPen(QPen(colorNamed(color, isDark(QApplication::palette())), 1.4, Qt::SolidLine, Qt::RoundCap,
                         Qt::RoundJoin));
    const Glyph glyph = glyphOf(which_);
    for (const QPolygonF& line : glyph.lines) painter->drawPolyline(line);
    for (const QRectF& circle : glyph.circles) painter->drawEllipse(circle);
    painter->restore();
  }

 private:
  Icon which_;
};

}  // namespace

void applyLook(ColorScheme scheme) {
  const bool dark = systemIsDark() ? scheme != ColorScheme::Light : scheme == ColorScheme::Dark;
  if (qApp->styleSheet().isEmpty()) setUpOnce();
  if (scheme != savedColorScheme()) settings().setValue("colorScheme", static_cast<int>(scheme));
  useColors(dark);
}

ColorScheme savedColorScheme() {
  return static_cast<ColorScheme>(std::clamp(settings().value("colorScheme").toInt(), 0, 2));
}

const diagram::Theme& currentTheme() {
  return isDark(QApplication::palette()) ? diagram::darkTheme() : diagram::lightTheme();
}

QSettings settings() {
  return {QString::fromStdString(configFolder() + "/window.ini"), QSettings::IniFormat};
}

QIcon icon(Icon which) { return QIcon(new LineIcon(which)); }

QLabel* plainLabel(const QString& text, const char* styleName) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setObjectName(styleName);
  return label;
}

QToolButton* buttonFor(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  button->setAutoRaise(true);
  button->setFocusPolicy(Qt::TabFocus);
  return button;
}

QString withoutMnemonic(const QString& text) { return QString(text).replace(u'&', "&&"); }

}  // namespace opscope::gui

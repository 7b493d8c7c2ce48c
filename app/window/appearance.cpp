#include "window/appearance.h"

#include <QApplication>
#include <QDir>
#include <QFont>
#include <QPalette>
#include <QStyleHints>
#include <array>

#include "base/files.h"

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
  QString properties = file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
  for (const Swatch& swatch : swatches)
    properties.replace(u'@' + QString(swatch.name), colorNamed(swatch.name, dark).name());
  QApplication::setPalette(paletteFor(dark));
  qApp->setStyleSheet(properties);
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
                   [] { applyAppearance(savedColorScheme()); });
#endif
}

}  // namespace

void applyAppearance(ColorScheme scheme) {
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

}  // namespace opscope::gui

#pragma once

// What most files of the window parse.
#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QWidget>

// Qt's keyword would swallow the engine's variables of that name, and the window does not use it.
#undef slots

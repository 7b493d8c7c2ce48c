#pragma once

#include "formats/keras/hdf5_file.h"
#include "formats/keras/layer.h"
#include "formats/keras/release.h"

// Gives the layers of a model their weights' data. What the file holds beyond the expected weights is added
// to its layer, whose rule then leaves an input unread, and is refused.
namespace opscope::keras {

// From model.weights.h5, which files them by class and position.
void takeArchivedWeights(Layer& model, const Hdf5Objects& objects, const Release& release);

// From an .h5 model, which has one list for each outermost layer.
void takeListedWeights(Layer& model, const Hdf5Objects& objects, const Release& release);

}  // namespace opscope::keras

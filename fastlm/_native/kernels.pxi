# One source for every instruction set: each kernels_*.pyx is this file under other flags.

include "training/hogwild.pxi"
include "training/windows.pxi"
include "training/negatives.pxi"
include "training/step.pxi"
include "training/objectives.pxi"
include "training/crown.pxi"
include "training/bags.pxi"
include "training/word2vec.pxi"
include "training/glove.pxi"
include "algebra/products.pxi"
include "algebra/nearest.pxi"

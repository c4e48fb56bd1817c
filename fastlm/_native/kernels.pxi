# One source for every instruction set: each kernels_*.pyx is this file under other flags.

include "hogwild.pxi"
include "windows.pxi"
include "negatives.pxi"
include "step.pxi"
include "objectives.pxi"
include "word2vec.pxi"
include "glove.pxi"
include "products.pxi"

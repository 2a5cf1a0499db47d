/* Every kernel, for the vector that the including file has defined. */

#include "frontend_tables.h"
#include "lanes_decimator.h"
#include "lanes_frontend.h"
#include "lanes_layer.h"
#include "lanes_network.h"

static asr_kernels all_kernels(void)
{
    asr_kernels kernels = {decimate, analyse, normalize, quantize, apply, add_rows, score};
    return kernels;
}

/* The model's card:
${card}
*/
#include "model.h"

#include "recognizer.h"

#ifdef __GNUC__
#define ALIGNED __attribute__((aligned(${alignment})))
#else
#define ALIGNED
#endif

${definitions}

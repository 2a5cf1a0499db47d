/* What is compiled in. An export has its own copy, so that a small model carries no idle code. */
#ifndef ASR_CONFIG_H
#define ASR_CONFIG_H

#define ASR_HAS_LANGUAGE_MODEL 1

#endif

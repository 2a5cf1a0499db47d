/* What is compiled in, so that a small model carries no idle code. */
#ifndef ASR_CONFIG_H
#define ASR_CONFIG_H

#define ASR_HAS_LANGUAGE_MODEL ${has_language_model}

#endif

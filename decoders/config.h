/* What is compiled in. An export has its own copy, so that a small model carries no idle code. */
#ifndef ASR_CONFIG_H
#define ASR_CONFIG_H

#define ASR_HAS_LANGUAGE_MODEL 1
#define ASR_HAS_MATCHES 1   /* of a grammar */
#define ASR_HAS_ACCEPTOR 1  /* for expectations; N-best needs it too */

#endif

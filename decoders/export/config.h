/* What is compiled in, so that a small model carries no idle code. */
#ifndef ASR_CONFIG_H
#define ASR_CONFIG_H

#define ASR_HAS_LANGUAGE_MODEL ${has_language_model}
#define ASR_HAS_MATCHES ${has_grammar}
#define ASR_HAS_ACCEPTOR ${has_acceptor}

#endif

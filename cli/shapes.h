/* The shapes at which a command synthesizes inputs. */
#ifndef TN_CLI_SHAPES_H
#define TN_CLI_SHAPES_H

#include "command.h"

extern const tn_cli_option tn_cli_dim_option, tn_cli_shape_option;

typedef struct tn_cli_shapes {
  tn_input_shape *items; /* One for each input of the graph. */
  bool assumed;          /* Some dim took a default. */
} tn_cli_shapes;

/* Follows the two options above. Other dynamic dims get a small default, named on standard error.
 */
tn_error *tn_cli_choose_shapes(const tn_cli_arguments *arguments, tn_graph *graph,
                               tn_cli_shapes *out);

#endif

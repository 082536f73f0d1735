#pragma once

#include <set>
#include <string>

#include "operators/cases.hpp"

// A test that passes over rows of the table names them, so that no other can stop being checked unnoticed.

namespace ferrule::test {

using RowNames = std::set<std::string>;

/// The name without its element type.
inline std::string stem(const Case& entry) {
    return entry.name.substr(0, entry.name.rfind('_'));
}

/// The rows of floats that have an input of over 3,000 elements.
inline const RowNames large_rows{"chain_large",
                                 "channel_norms",
                                 "channels_last",
                                 "conv_1x1_strided",
                                 "conv_3x3",
                                 "conv_depthwise_clip",
                                 "conv_groups",
                                 "conv_merged_group_statistics",
                                 "conv_norm_residual",
                                 "conv_pool",
                                 "conv_reflect_instance_norm",
                                 "conv_uneven",
                                 "conv_weights_as_input",
                                 "conv_wide",
                                 "cumsum_columns",
                                 "cumsum_long_columns",
                                 "cumsum_long_row",
                                 "cumsum_long_rows",
                                 "cumsum_rows",
                                 "cumsum_rows_of_several_rounds",
                                 "cumsum_very_long_rows",
                                 "gradients_of_conv_1d",
                                 "gradients_of_conv_in_groups_and_parts",
                                 "gradients_of_conv_in_parts",
                                 "gradients_of_conv_in_uneven_bands",
                                 "gradients_of_conv_of_a_large_image",
                                 "gradients_of_conv_of_many_channels",
                                 "gradients_of_conv_of_three_channels",
                                 "gradients_of_long_linear",
                                 "gru_on_given_weights",
                                 "matmul_chain",
                                 "matmul_long_inner",
                                 "matmul_tiles",
                                 "reduce_columns",
                                 "reduce_everything",
                                 "reduce_long_columns",
                                 "reduce_long_rows",
                                 "reduce_nan_anywhere",
                                 "reduce_rows",
                                 "regression_sums",
                                 "scan_of_a_long_row",
                                 "scatter",
                                 "softmax_of_long_rows",
                                 "top_k",
                                 "transpose"};

}  // namespace ferrule::test

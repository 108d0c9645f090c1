// ONNX's ops on ACL's layers, in float32 and QASYMM8, and in the layout NCHW.
#include <cfloat>
#include <cmath>

#include "adapter.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"

namespace {

using Activation = ActivationLayerInfo::ActivationFunction;

bool is_like(const vxc_tensor *a, const vxc_tensor *b) { return a->dtype == b->dtype && !a->quant.count == !b->quant.count; }

// Plain integers are left out, since ONNX's wrap and truncate where ACL's saturate and round.
void require_real(const Node &node) {
    const vxc_tensor *x = node.given(0);
    require((x->dtype == VXC_FLOAT32 || x->quant.count) && is_like(x, vxc_output(node.call, 0)),
            "a layer is all float32 or all QASYMM8");
}

template <class Function, class... Arguments>
void layer(Node &node, Arguments... arguments) {
    require_real(node);
    node.validate_and_run<Function>(arguments...);
}

// ACL's number for one of ONNX's axes.
int axis_of(const vxc_tensor *tensor, int64_t axis) { return tensor->rank - 1 - (axis + tensor->rank) % tensor->rank; }

int64_t index_at(const vxc_tensor *tensor, int64_t i) {
    return tensor->itemsize == 8 ? static_cast<int64_t *>(tensor->data)[i] : static_cast<int32_t *>(tensor->data)[i];
}

float float_at(const vxc_tensor *tensor, int64_t i) {
    require(tensor->dtype == VXC_FLOAT32, "the adapter reads this operand as float32");
    return static_cast<float *>(tensor->data)[i];
}

// ---- Convolutions, products and pools ----

Size2D pair(const Node &node, const char *name) { return Size2D(node.integer(name, 1, 1), node.integer(name, 0, 1)); }

PadStrideInfo window(const Node &node) {
    require(node.given(0)->rank == 4, "ACL's windows have two axes");
    const Size2D stride = pair(node, "strides");
    const auto rounding = node.integer("ceil_mode") ? DimensionRoundingType::CEIL : DimensionRoundingType::FLOOR;
    return PadStrideInfo(stride.x(), stride.y(), node.integer("pads", 1), node.integer("pads", 3), node.integer("pads", 0),
                         node.integer("pads", 2), rounding);
}

// ACL adds a quantised bias to the accumulator as it is stored.
Tensor *bias(Node &node) {
    const vxc_tensor *given = node.given(2);
    if (!given) return nullptr;
    const float scale = vxc_scale(node.given(0), 0) * vxc_scale(node.given(1), 0);
    const bool fits = given->quant.count <= 1 && !vxc_zero_point(given, 0) && std::abs(vxc_scale(given, 0) / scale - 1) < 1e-6;
    require(fits, "a bias has the scale of the accumulator");
    return node.input(2);
}

void convolution(Node &node) {
    const PadStrideInfo info = window(node);
    const Size2D dilation = pair(node, "dilations");
    const unsigned groups = node.integer("group");
    const TensorShape kernel = shape_of(node.given(1));
    if (groups > 1 && kernel[2] == 1) {
        Tensor *weights = node.input(1, TensorShape(kernel[0], kernel[1], kernel[3]));
        return layer<NEDepthwiseConvolutionLayer>(node, node.input(0), weights, bias(node), node.output(), info,
                                                  unsigned(kernel[3] / groups), ActivationLayerInfo(), dilation);
    }
    layer<NEConvolutionLayer>(node, node.input(0), node.input(1), bias(node), node.output(), info, WeightsInfo(), dilation,
                              ActivationLayerInfo(), /*enable_fast_math=*/false, groups);
}

// Gemm and MatMul.
void product(Node &node) {
    const vxc_tensor *a = node.given(0), *b = node.given(1), *c = node.given(2);
    require(a->rank == 2 && b->rank == 2 && !node.integer("transA"), "the adapter takes two matrices, A untransposed");
    const float alpha = node.real("alpha", 1), beta = node.real("beta", 1);
    const bool adds_row = c && c->count == vxc_output(node.call, 0)->shape[1] && shape_of(c).num_dimensions() == 1;
    if (!node.integer("transB") && !a->quant.count) {
        // NEGEMM takes C for a row of biases if B is reshaped only once, and otherwise for a whole matrix.
        const bool is_row = adds_row && alpha == 1 && beta == 1;
        return layer<NEGEMM>(node, node.input(0), node.input(1), node.input(2), node.output(), alpha, beta,
                             GEMMInfo(false, false, /*reshape_b_only_on_first_run=*/is_row));
    }
    require(alpha == 1 && beta == 1 && (!c || adds_row), "a fully connected layer adds a row of biases, unscaled");
    FullyConnectedLayerInfo info;
    info.transpose_weights = node.integer("transB");
    layer<NEFullyConnectedLayer>(node, node.input(0), node.input(1), bias(node), node.output(), info);
}

template <PoolingType type>
void pool(Node &node) {
    require(node.call->num_outputs == 1, "ACL's indices are not ONNX's");
    require(pair(node, "dilations").area() == 1, "ACL's pools have no dilation");
    const PoolingLayerInfo info(type, pair(node, "kernel_shape"), DataLayout::NCHW, window(node),
                                /*exclude_padding=*/!node.integer("count_include_pad"));
    layer<NEPoolingLayer>(node, node.input(0), node.output(), info);
}

template <PoolingType type>
void global_pool(Node &node) {
    require(node.given(0)->rank == 4, "ACL's windows have two axes");
    layer<NEPoolingLayer>(node, node.input(0), node.output(), PoolingLayerInfo(type, DataLayout::NCHW));
}

// ---- Element by element ----

template <class Function>
void unary(Node &node) { layer<Function>(node, node.input(0), node.output()); }

template <class Function, auto... options>
void binary(Node &node) {
    require(node.call->num_inputs == 2 && is_like(node.given(0), node.given(1)), "ACL takes two operands of one type");
    layer<Function>(node, node.input(0), node.input(1), node.output(), options...);
}

void multiply(Node &node) {
    require(is_like(node.given(0), node.given(1)), "ACL takes two operands of one type");
    layer<NEPixelWiseMultiplication>(node, node.input(0), node.input(1), node.output(), 1.0f, ConvertPolicy::SATURATE,
                                     RoundingPolicy::TO_ZERO);
}

void activate(Node &node, Activation function, float a, float b) {
    layer<NEActivationLayer>(node, node.input(0), node.output(), ActivationLayerInfo(function, a, b));
}

// TANH is a * tanh(b * x). The others read at most a.
template <Activation function>
void activation(Node &node) { activate(node, function, node.real("alpha", 1), 1); }

void clip(Node &node) {
    const float low = node.given(1) ? float_at(node.given(1), 0) : node.real("min", -FLT_MAX);
    const float high = node.given(2) ? float_at(node.given(2), 0) : node.real("max", FLT_MAX);
    require(low <= high, "ACL's limits are in order");
    require(!node.given(0)->quant.count || (low > -FLT_MAX && high < FLT_MAX), "a quantised activation has both limits");
    activate(node, Activation::LU_BOUNDED_RELU, high, low);
}

// The uint8 side of QuantizeLinear or DequantizeLinear, whose quantisation is in the operands.
Tensor *quantised_by_operands(Node &node, const vxc_tensor *tensor, bool is_output) {
    const vxc_tensor *scale = node.given(1), *zero = node.given(2);
    require(tensor->dtype == VXC_UINT8 && scale->count == 1, "QASYMM8 is uint8 with one scale");
    const QuantizationInfo quantisation(float_at(scale, 0), zero ? *static_cast<uint8_t *>(zero->data) : 0);
    return node.bind(tensor->data, TensorInfo(shape_of(tensor), 1, DataType::QASYMM8, quantisation), is_output);
}

void quantise(Node &node) {
    require(node.integer("precision", 0, VXC_FLOAT32) <= VXC_FLOAT32, "ACL divides in float32");
    node.validate_and_run<NEQuantizationLayer>(node.input(0), quantised_by_operands(node, vxc_output(node.call, 0), true));
}

void dequantise(Node &node) {
    node.validate_and_run<NEDequantizationLayer>(quantised_by_operands(node, node.given(0), false), node.output());
}

// ---- Along an axis ----

template <class Function>
void softmax(Node &node) {
    const vxc_tensor *x = node.given(0);
    require(axis_of(x, node.integer("axis")) == 0, "the adapter takes only the last axis");
    const TensorShape rows(shape_of(x)[0], x->count / shape_of(x)[0]);
    layer<Function>(node, node.input(0, rows), node.output(rows));
}

template <ReductionOperation operation>
void reduce(Node &node) {
    const vxc_tensor *x = node.given(0), *axes = node.given(1);
    const vxc_attr *stated = vxc_find(node.call, "axes");
    require((axes ? axes->count : stated ? stated->count : 0) == 1, "ACL reduces one axis at a time");
    const unsigned axis = axis_of(x, axes ? index_at(axes, 0) : stated->ints[0]);
    layer<NEReductionOperation>(node, node.input(0), node.output(shape_of(x).set(axis, 1)), axis, operation);
}

void batch_normalisation(Node &node) {
    require(node.given(0)->rank == 4 && node.call->num_outputs == 1 && !node.integer("training_mode"),
            "the adapter has inference on NCHW");
    layer<NEBatchNormalizationLayer>(node, node.input(0), node.output(), node.input(3), node.input(4), node.input(2),
                                     node.input(1), node.real("epsilon"));
}

// ---- Resampling ----

void resize(Node &node) {
    const vxc_tensor *x = node.given(0), *y = vxc_output(node.call, 0), *scales = node.given(2);
    require(node.call->opset >= 11 && !vxc_find(node.call, "axes") && !node.integer("antialias") &&
                node.text("keep_aspect_ratio_policy", "stretch") == "stretch", "ACL has no such attribute");
    for (int axis = 0; axis < x->rank; axis++) {
        require(axis >= x->rank - 2 || x->shape[axis] == y->shape[axis], "ACL scales the last two axes");
        if (scales && scales->count)
            require(double(float_at(scales, axis)) * x->shape[axis] == y->shape[axis], "ACL's scale is the ratio of the sizes");
    }
    const std::string mode = node.text("mode"), coordinates = node.text("coordinate_transformation_mode");
    require(coordinates == "half_pixel" || coordinates == "asymmetric" || coordinates == "align_corners",
            "ACL has no such coordinates");
    const char *rounding = coordinates == "asymmetric" ? "floor" : "round_prefer_ceil";
    require(mode == "linear" || (mode == "nearest" && node.text("nearest_mode") == rounding), "ACL has no such mode");
    const ScaleKernelInfo info(mode == "linear" ? InterpolationPolicy::BILINEAR : InterpolationPolicy::NEAREST_NEIGHBOR,
                               BorderMode::REPLICATE, PixelValue(),
                               coordinates == "half_pixel" ? SamplingPolicy::CENTER : SamplingPolicy::TOP_LEFT,
                               /*use_padding=*/true, coordinates == "align_corners");
    layer<NEScale>(node, node.input(0), node.output(), info);
}

void roi_align(Node &node) {
    require(node.text("mode") == "avg" && node.text("coordinate_transformation_mode") != "half_pixel",
            "ACL averages, with no half-pixel shift");
    const vxc_tensor *rois = node.given(1);
    std::vector<float> boxes;  // batch, x1, y1, x2, y2
    for (int64_t i = 0; i < rois->count; i++) {
        if (i % 4 == 0) boxes.push_back(index_at(node.given(2), i / 4));
        boxes.push_back(float_at(rois, i));
    }
    const ROIPoolingLayerInfo info(node.integer("output_width"), node.integer("output_height"), node.real("spatial_scale"),
                                   node.integer("sampling_ratio"));
    Tensor *regions = node.bind(boxes.data(), TensorInfo(shape_of(rois).set(0, 5), Format::F32), false);
    layer<NEROIAlignLayer>(node, node.input(0), regions, node.output(), info);
}

// ---- Moving elements ----

bool is_intermediate(const Node &node, const vxc_tensor *tensor) {
    return vxc_detail_of(node.call, tensor).flags & VXC_INTERMEDIATE;
}

// Reshape, Squeeze and the like. ACL sees only the two shapes, so it could not refuse an invalid case of its own.
void reshape(Node &node) {
    require(is_intermediate(node, node.given(0)) || is_intermediate(node, vxc_output(node.call, 0)),
            "the adapter reshapes only inside a graph");
    unary<NEReshapeLayer>(node);
}

// Lowerings widen their indices, which ACL reads in other forms anyway. This only passes them on to the next node.
void widen_indices(Node &node) {
    const vxc_tensor *x = node.given(0), *y = vxc_output(node.call, 0);
    require(x->dtype == VXC_INT32 && y->dtype == VXC_INT64 && is_intermediate(node, y),
            "the adapter casts only a graph's indices");
    std::copy_n(static_cast<int32_t *>(x->data), x->count, static_cast<int64_t *>(y->data));
}

void transpose(Node &node) {
    const vxc_tensor *x = node.given(0);
    PermutationVector order;
    Tensor *source = node.input(0);
    for (int axis = 0; axis < x->rank; axis++)
        order.set(axis, axis_of(x, node.integer("perm", axis_of(x, axis), axis)));
    layer<NEPermute>(node, source, node.output(), order);
}

void concatenate(Node &node) {
    require_real(node);
    require(node.call->num_inputs > 1, "ACL joins at least two tensors");
    std::vector<const ITensor *> parts;
    std::vector<const ITensorInfo *> infos;
    for (int i = 0; i < node.call->num_inputs; i++) {
        parts.push_back(node.input(i));
        infos.push_back(parts.back()->info());
    }
    Tensor *joined = node.output();
    const size_t axis = axis_of(node.given(0), node.integer("axis"));
    require(axis < 4, "ACL joins along one of the last four axes");
    Node::accept(NEConcatenateLayer::validate(infos, joined->info(), axis));
    node.configure_and_run<NEConcatenateLayer>(parts, joined, axis);
}

template <class... Arguments>
void strided_slice(Node &node, Tensor *source, Arguments... arguments) {
    Tensor *result = node.output();
    require(source->info()->quantization_info() == result->info()->quantization_info(), "ACL does not requantise a slice");
    layer<NEStridedSlice>(node, source, result, arguments...);
}

void slice(Node &node) {
    const vxc_tensor *x = node.given(0), *axes = node.given(3), *steps = node.given(4);
    require(node.given(1), "the adapter has Slice from opset 10");
    Coordinates starts, ends;
    BiStrides strides;
    const TensorShape shape = shape_of(x);
    for (size_t axis = 0; axis < shape.num_dimensions(); axis++)
        starts.set(axis, 0), ends.set(axis, shape[axis]), strides.set(axis, 1);
    for (int i = 0; i < node.given(1)->count; i++) {
        const int axis = axis_of(x, axes ? index_at(axes, i) : i);
        if (axis >= int(shape.num_dimensions())) continue;  // ACL drops outer axes of size 1
        const int64_t reach = shape[axis] + 1;  // ACL's coordinates have 32 bits
        starts.set(axis, std::clamp(index_at(node.given(1), i), -reach, reach));
        ends.set(axis, std::clamp(index_at(node.given(2), i), -reach, reach));
        strides.set(axis, steps ? std::clamp(index_at(steps, i), -reach, reach) : 1);
    }
    strided_slice(node, node.input(0), starts, ends, strides);
}

// TIM-VX's lists and masks are in ACL's order.
void timvx_strided_slice(Node &node) {
    Tensor *source = node.input(0);
    const int rank = node.given(0)->rank;
    require(vxc_find(node.call, "begin_dims")->count == rank, "ACL takes an entry for each axis");
    Coordinates starts, ends;
    BiStrides strides;
    for (size_t axis = 0; axis < source->info()->num_dimensions(); axis++) {
        starts.set(axis, node.integer("begin_dims", axis));
        ends.set(axis, node.integer("end_dims", axis));
        strides.set(axis, node.integer("stride_dims", axis));
    }
    strided_slice(node, source, starts, ends, strides, node.integer("begin_mask"), node.integer("end_mask"),
                  node.integer("shrink_axis_mask"));
}

}  // namespace

const Ops layer_ops = {
    {"Abs", unary<NEAbsLayer>},
    {"Add", binary<NEArithmeticAddition, ConvertPolicy::SATURATE>},
    {"AveragePool", pool<PoolingType::AVG>},
    {"BatchNormalization", batch_normalisation},
    {"Cast", widen_indices},
    {"Clip", clip},
    {"Concat", concatenate},
    {"Conv", convolution},
    {"DequantizeLinear", dequantise},
    {"Div", binary<NEElementwiseDivision>},
    {"Elu", activation<Activation::ELU>},
    {"Exp", unary<NEExpLayer>},
    {"Flatten", reshape},
    {"Floor", unary<NEFloor>},
    {"Gemm", product},
    {"GlobalAveragePool", global_pool<PoolingType::AVG>},
    {"GlobalMaxPool", global_pool<PoolingType::MAX>},
    {"HardSwish", activation<Activation::HARD_SWISH>},
    {"LeakyRelu", activation<Activation::LEAKY_RELU>},
    {"Log", unary<NELogLayer>},
    {"MatMul", product},
    {"Max", binary<NEElementwiseMax>},
    {"MaxPool", pool<PoolingType::MAX>},
    {"Min", binary<NEElementwiseMin>},
    {"Mul", multiply},
    {"Neg", unary<NENegLayer>},
    {"PRelu", binary<NEPReluLayer>},
    {"QuantizeLinear", quantise},
    {"ReduceMax", reduce<ReductionOperation::MAX>},
    {"ReduceMean", reduce<ReductionOperation::MEAN_SUM>},
    {"ReduceSum", reduce<ReductionOperation::SUM>},
    {"Relu", activation<Activation::RELU>},
    {"Reshape", reshape},
    {"Resize", resize},
    {"RoiAlign", roi_align},
    {"Sigmoid", activation<Activation::LOGISTIC>},
    {"Slice", slice},
    {"Softmax", softmax<NESoftmaxLayer>},
    {"Squeeze", reshape},
    {"Sub", binary<NEArithmeticSubtraction, ConvertPolicy::SATURATE>},
    {"Tanh", activation<Activation::TANH>},
    {"Transpose", transpose},
    {"Unsqueeze", reshape},
    {"timvx.StridedSlice", timvx_strided_slice},
};

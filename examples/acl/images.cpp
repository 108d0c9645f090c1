// The acl.* and openvx.* ops. Few image functions have a validate(), so their documented limits are checked here.
#include <cmath>

#include "adapter.h"
#include "arm_compute/core/IPyramid.h"
#include "arm_compute/runtime/Distribution1D.h"
#include "arm_compute/runtime/Lut.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"

namespace {

BorderMode border(const Node &node) {
    const std::string name = node.text("border");
    return name == "constant" ? BorderMode::CONSTANT : name == "replicate" ? BorderMode::REPLICATE : BorderMode::UNDEFINED;
}

uint8_t border_value(const Node &node) { return node.integer("border_value"); }

ConvertPolicy policy(const Node &node) {
    return node.text("policy") == "wrap" ? ConvertPolicy::WRAP : ConvertPolicy::SATURATE;
}

InterpolationPolicy interpolation(const Node &node) {
    const std::string name = node.text("interpolation");
    return name == "area"       ? InterpolationPolicy::AREA
           : name == "bilinear" ? InterpolationPolicy::BILINEAR
                                : InterpolationPolicy::NEAREST_NEIGHBOR;
}

// ---- Pyramids ----

// A pyramid whose levels are the case's own tensors.
class Levels : public IPyramid {
public:
    Levels(Node &node, int count, Tensor *(Node::*tensor)(int)) {
        for (int level = 0; level < count; level++) levels.push_back((node.*tensor)(level));
        description.init(count, SCALE_PYRAMID_HALF, levels[0]->info()->tensor_shape(), levels[0]->info()->format());
    }
    const PyramidInfo *info() const override { return &description; }
    ITensor *get_pyramid_level(size_t index) const override { return levels[index]; }

private:
    std::vector<Tensor *> levels;
    PyramidInfo description;
};

void gaussian_pyramid(Node &node) {
    require(node.text("scale", "half") == "half", "the adapter has only the half scale");
    Levels levels(node, node.call->num_outputs, &Node::output);
    node.configure_and_run<NEGaussianPyramidHalf>(node.input(0), &levels, border(node), border_value(node));
}

bool next_reconstructs(const vxc_call *call) {
    const vxc_call *next = call->next;
    if (!next || !vxc_is(next, "acl.LaplacianReconstruct") || next->num_inputs != call->num_outputs) return false;
    for (int i = 0; i < next->num_inputs; i++)
        if (next->inputs[i].data != call->outputs[i].data) return false;
    return true;
}

void laplacian_pyramid(Node &node) {
    const int count = node.call->num_outputs - 1;
    Levels levels(node, count, &Node::output);
    Tensor *residual = node.output(count);
    NELaplacianPyramid pyramid;
    pyramid.configure(node.input(0), &levels, residual, border(node), border_value(node));
    if (!next_reconstructs(node.call)) return node.run({&pyramid});

    // As in an application, the two functions share their tensors, and with them the valid regions.
    const Node next(node.last = node.call->next);
    const vxc_tensor *image = vxc_output(next.call, 0);
    NELaplacianReconstruct reconstruct;
    reconstruct.configure(&levels, residual, node.bind(image->data, info_of(image), true), border(next), border_value(next));
    node.run({&pyramid, &reconstruct});
}

void laplacian_reconstruct(Node &node) {
    const int count = node.call->num_inputs - 1;
    Levels levels(node, count, &Node::input);
    node.configure_and_run<NELaplacianReconstruct>(&levels, node.input(count), node.output(), border(node), border_value(node));
}

// ---- Neighbourhoods ----

template <class Function, class... Arguments>
void filter_with(Node &node, Arguments... arguments) {
    node.configure_and_run<Function>(node.input(0), node.output(), arguments..., border(node), border_value(node));
}

template <class Function>
void filter(Node &node) { filter_with<Function>(node); }

void sobel(Node &node) { filter_with<NESobel3x3>(node, node.output(1)); }

void convolve(Node &node) {
    const vxc_tensor *kernel = node.given(1);
    const uint32_t rows = kernel->shape[0], columns = kernel->shape[1], scale = node.integer("scale");
    require(std::min(rows, columns) >= 3 && std::max(rows, columns) <= 9, "a kernel's sides are 3, 5, 7 or 9");
    // ACL correlates, where OpenVX convolves.
    const int16_t *weights = static_cast<int16_t *>(kernel->data);
    std::vector<int16_t> reversed(weights, weights + kernel->count);
    std::reverse(reversed.begin(), reversed.end());
    // What the header calls rows and cols are the width and the height.
    if (rows != columns) return filter_with<NEConvolutionRectangle>(node, reversed.data(), columns, rows, scale);
    if (rows == 3) return filter_with<NEConvolution3x3>(node, reversed.data(), scale);
    if (rows == 5) return filter_with<NEConvolution5x5>(node, reversed.data(), scale);
    if (rows == 7) return filter_with<NEConvolution7x7>(node, reversed.data(), scale);
    filter_with<NEConvolution9x9>(node, reversed.data(), scale);
}

void non_linear_filter(Node &node) {
    const vxc_tensor *mask = node.given(1);
    const unsigned size = mask->shape[0];
    require(mask->shape[1] == size && (size == 3 || size == 5), "a mask is 3x3 or 5x5");
    std::vector<uint8_t> entries(static_cast<uint8_t *>(mask->data), static_cast<uint8_t *>(mask->data) + mask->count);
    for (uint8_t &entry : entries) entry = entry ? 255 : 0;
    const bool is_box = std::count(entries.begin(), entries.end(), 0) == 0;
    const std::string name = node.text("function");
    const auto function = name == "min"   ? NonLinearFilterFunction::MIN
                          : name == "max" ? NonLinearFilterFunction::MAX
                                          : NonLinearFilterFunction::MEDIAN;
    filter_with<NENonLinearFilter>(node, function, size, is_box ? MatrixPattern::BOX : MatrixPattern::OTHER, entries.data());
}

// ---- Geometry ----

void scale(Node &node) {
    const ScaleKernelInfo info(interpolation(node), border(node), PixelValue(border_value(node)));
    node.validate_and_run<NEScale>(node.input(0), node.output(), info);
}

template <class Function>
void warp(Node &node) {
    std::array<float, 9> matrix{};
    memcpy(matrix.data(), node.given(1)->data, node.given(1)->count * sizeof(float));
    filter_with<Function>(node, matrix, interpolation(node));
}

void remap(Node &node) {
    const vxc_tensor *map = node.given(1);
    std::vector<float> planes[2];
    for (int64_t i = 0; i < map->count; i++) planes[i % 2].push_back(static_cast<float *>(map->data)[i]);
    const TensorInfo plane(shape_of(vxc_output(node.call, 0)), Format::F32);
    node.configure_and_run<NERemap>(node.input(0), node.bind(planes[0].data(), plane, false),
                                    node.bind(planes[1].data(), plane, false), node.output(), interpolation(node),
                                    border(node), border_value(node));
}

// ---- Pixel by pixel ----

template <class Function>
void unary(Node &node) { node.configure_and_run<Function>(node.input(0), node.output()); }

template <class Function>
void binary(Node &node) { node.configure_and_run<Function>(node.input(0), node.input(1), node.output()); }

template <class Function>
void arithmetic(Node &node) { node.validate_and_run<Function>(node.input(0), node.input(1), node.output(), policy(node)); }

void multiply(Node &node) {
    const auto rounding = node.text("rounding") == "to_zero" ? RoundingPolicy::TO_ZERO : RoundingPolicy::TO_NEAREST_EVEN;
    node.validate_and_run<NEPixelWiseMultiplication>(node.input(0), node.input(1), node.output(), node.real("scale"),
                                                     policy(node), rounding);
}

void convert_depth(Node &node) {
    node.validate_and_run<NEDepthConvertLayer>(node.input(0), node.output(), policy(node), uint32_t(node.integer("shift")));
}

void threshold(Node &node) {
    const bool is_range = node.text("type") == "range";
    const int first = node.integer(is_range ? "lower" : "value"), upper = node.integer("upper");
    require(first == uint8_t(first) && upper == uint8_t(upper), "a threshold is a uint8");
    const ThresholdKernelInfo info(first, node.integer("false_value"), node.integer("true_value"),
                                   is_range ? ThresholdType::RANGE : ThresholdType::BINARY, upper);
    node.validate_and_run<NEThreshold>(node.input(0), node.output(), info);
}

void table_lookup(Node &node) {
    const vxc_tensor *table = node.given(1);
    require(table->count == 1 << 8 * table->itemsize, "a table has an entry for every value of its type");
    Lut lut(table->count, info_of(table).data_type());
    memcpy(lut.buffer(), table->data, lut.size_in_bytes());
    node.configure_and_run<NETableLookup>(node.input(0), &lut, node.output());
}

void histogram(Node &node) {
    Distribution1D counts(node.integer("bins"), node.integer("offset"), node.integer("range"));
    node.configure_and_run<NEHistogram>(node.input(0), &counts);
    memcpy(vxc_output(node.call, 0)->data, counts.buffer(), counts.size());
}

}  // namespace

const Ops image_ops = {
    {"acl.Gaussian5x5", filter<NEGaussian5x5>},
    {"acl.GaussianPyramidHalf", gaussian_pyramid},
    {"acl.LaplacianPyramid", laplacian_pyramid},
    {"acl.LaplacianReconstruct", laplacian_reconstruct},
    {"openvx.AbsDiff", binary<NEAbsoluteDifference>},
    {"openvx.Add", arithmetic<NEArithmeticAddition>},
    {"openvx.Box3x3", filter<NEBox3x3>},
    {"openvx.ConvertDepth", convert_depth},
    {"openvx.Convolve", convolve},
    {"openvx.Dilate3x3", filter<NEDilate>},
    {"openvx.EqualizeHist", unary<NEEqualizeHistogram>},
    {"openvx.Erode3x3", filter<NEErode>},
    {"openvx.Gaussian3x3", filter<NEGaussian3x3>},
    {"openvx.GaussianPyramid", gaussian_pyramid},
    {"openvx.Histogram", histogram},
    {"openvx.IntegralImage", unary<NEIntegralImage>},
    {"openvx.Magnitude", binary<NEMagnitude>},
    {"openvx.Median3x3", filter<NEMedian3x3>},
    {"openvx.Multiply", multiply},
    {"openvx.NonLinearFilter", non_linear_filter},
    {"openvx.Phase", binary<NEPhase>},
    {"openvx.Remap", remap},
    {"openvx.ScaleImage", scale},
    {"openvx.Sobel3x3", sobel},
    {"openvx.Subtract", arithmetic<NEArithmeticSubtraction>},
    {"openvx.TableLookup", table_lookup},
    {"openvx.Threshold", threshold},
    {"openvx.WarpAffine", warp<NEWarpAffine>},
    {"openvx.WarpPerspective", warp<NEWarpPerspective>},
};

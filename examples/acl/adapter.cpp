// Arm Compute Library's NEON functions behind vxcheck_run. The ops are in images.cpp and layers.cpp.
#include "adapter.h"

#include "arm_compute/core/Helpers.h"
#include "arm_compute/runtime/Scheduler.h"

TensorShape shape_of(const vxc_tensor *tensor) {
    require(tensor->count > 0, "ACL has no empty tensors");
    require(tensor->rank <= int(TensorShape::num_max_dimensions), "ACL has at most six axes");
    TensorShape shape(1U);
    for (int axis = 0; axis < tensor->rank; axis++) shape.set(axis, tensor->shape[tensor->rank - 1 - axis]);
    return shape;
}

TensorInfo info_of(const vxc_tensor *tensor) {
    static const std::map<int, Format> formats = {{VXC_FLOAT32, Format::F32}, {VXC_UINT8, Format::U8},
                                                  {VXC_INT16, Format::S16}, {VXC_INT32, Format::S32},
                                                  {VXC_UINT32, Format::U32}};
    require(formats.count(tensor->dtype), "the adapter does not take this dtype");
    if (!tensor->quant.count || tensor->dtype == VXC_INT32) return {shape_of(tensor), formats.at(tensor->dtype)};
    require(tensor->dtype == VXC_UINT8 && tensor->quant.count == 1, "QASYMM8 is uint8 with one scale");
    require(!*tensor->quant.rounding, "ACL lets nobody choose the rounding rule");
    return {shape_of(tensor), 1, DataType::QASYMM8, QuantizationInfo(vxc_scale(tensor, 0), vxc_zero_point(tensor, 0))};
}

Tensor *Node::bind(void *data, const TensorInfo &info, bool is_output) {
    bindings.push_back({Tensor(), static_cast<uint8_t *>(data), is_output});
    bindings.back().tensor.allocator()->init(info);
    return &bindings.back().tensor;
}

Tensor *Node::input(int index) { return given(index) ? input(index, shape_of(given(index))) : nullptr; }

Tensor *Node::input(int index, const TensorShape &shape) {
    TensorInfo info = info_of(given(index));
    info.set_tensor_shape(shape);
    return bind(given(index)->data, info, false);
}

Tensor *Node::output(int index) {
    const vxc_tensor *tensor = vxc_output(call, index);
    return tensor ? bind(tensor->data, info_of(tensor), true) : nullptr;
}

Tensor *Node::output(const TensorShape &shape) {
    Tensor *tensor = output();
    tensor->info()->set_tensor_shape(shape);
    return tensor;
}

void Node::copy_rows(Binding &binding, bool back) {
    const TensorShape &shape = binding.tensor.info()->tensor_shape();
    const size_t bytes = shape[0] * binding.tensor.info()->element_size();
    for (size_t row = 0; row < shape.total_size() / shape[0]; row++) {
        uint8_t *dense = binding.data + row * bytes;
        uint8_t *padded = binding.tensor.ptr_to_element(index2coords(shape, row * shape[0]));
        memcpy(back ? dense : padded, back ? padded : dense, bytes);
    }
}

void Node::run(std::initializer_list<IFunction *> functions) {
    for (Binding &binding : bindings) {
        // Scratch memory lies between guard pages, and leaves poison in the padding. Outputs are copied in too, so
        // that an element that ACL does not write keeps vxcheck's poison.
        binding.tensor.allocator()->import_memory(vxc_scratch(call, binding.tensor.info()->total_size())).throw_if_error();
        copy_rows(binding, false);
    }
    for (IFunction *function : functions) function->run();
    for (Binding &binding : bindings)
        if (binding.is_output) copy_rows(binding, true);
}

void Node::accept(const Status &status) {
    if (status) return;
    // The text begins "in FUNCTION FILE:LINE: ".
    const std::string text = status.error_description();
    throw Declined{"validate(): " + text.substr(text.find(": ") + 2)};
}

int vxcheck_run(const vxc_call *call) {
    const Ops &ops = image_ops.count(call->op) ? image_ops : layer_ops;
    if (!ops.count(call->op)) return vxc_decline(call, "the adapter does not have this op");
    if (Scheduler::get().num_threads() > 1) Scheduler::get().set_num_threads(1);
    try {
        Node node(call);
        ops.at(call->op)(node);
        return vxc_fused(call, node.last);
    } catch (const Declined &declined) {
        return vxc_decline(call, declined.reason.c_str());
    } catch (const std::exception &error) {
        return vxc_because(call, 1, error.what());
    }
}

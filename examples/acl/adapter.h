// What the image functions and the layers share: one node of a case, with its tensors as ACL's.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "arm_compute/runtime/IFunction.h"
#include "arm_compute/runtime/Tensor.h"
#include "vxcheck.h"

using namespace arm_compute;

// Thrown for a valid case that ACL does not handle.
struct Declined {
    std::string reason;
};

inline void require(bool holds, const char *reason) {
    if (!holds) throw Declined{reason};
}

// ACL lists the fastest axis first.
TensorShape shape_of(const vxc_tensor *tensor);
TensorInfo info_of(const vxc_tensor *tensor);

class Node {
public:
    explicit Node(const vxc_call *first) : call(first), last(first) {}

    const vxc_call *const call;
    const vxc_call *last;  // a later node, if this one computes that too

    const vxc_tensor *given(int index) const { return vxc_input(call, index); }
    int integer(const char *name, int index = 0, int otherwise = 0) const { return vxc_int(call, name, index, otherwise); }
    float real(const char *name, float otherwise = 0) const { return vxc_float(call, name, 0, otherwise); }
    std::string text(const char *name, const char *otherwise = "") const { return vxc_string(call, name, 0, otherwise); }

    // ACL's tensor for dense data. It has no memory until `run`, since configuring a function adds padding to it.
    Tensor *bind(void *data, const TensorInfo &info, bool is_output);
    Tensor *input(int index);  // null if the operand is skipped
    Tensor *input(int index, const TensorShape &shape);
    Tensor *output(int index = 0);
    Tensor *output(const TensorShape &shape);

    // Copies the tensors in, runs the configured functions, and copies the outputs back.
    void run(std::initializer_list<IFunction *> functions);

    template <class Function, class... Arguments>
    void configure_and_run(Arguments... arguments) {
        Function function;
        function.configure(arguments...);
        run({&function});
    }

    // For a function whose validate() takes what its configure() takes. A refusal goes into the report in ACL's words.
    template <class Function, class... Arguments>
    void validate_and_run(Arguments... arguments) {
        accept(Function::validate(described(arguments)...));
        configure_and_run<Function>(arguments...);
    }

    static void accept(const Status &status);

private:
    struct Binding {
        Tensor tensor;
        uint8_t *data;
        bool is_output;
    };
    std::deque<Binding> bindings;

    static void copy_rows(Binding &binding, bool back);
    static ITensorInfo *described(Tensor *tensor) { return tensor ? tensor->info() : nullptr; }
    template <class Other>
    static Other described(Other argument) { return argument; }
};

using Ops = std::map<std::string, void (*)(Node &)>;
extern const Ops image_ops, layer_ops;

#include "compiler/lowering/lower_custom.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/dtype.hpp"
#include "base/shape.hpp"
#include "compiler/lowering/index_terms.hpp"

// Statements go into one hook until control flow comes, or a second use of memory that the hook stores to. A value that
// a later hook needs is handed on in a variable, unless index algebra can state it again.

namespace ferrule::compiler {
namespace {

using ir::StatementId;
using kernel::Coordinates;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Statement;
using Kind = ir::Statement::Kind;
using Statements = std::vector<Statement>;

/// Passes over a hook recurse along its code, so this bounds the stack that they take.
constexpr int max_hook_statements = 512;

/// A hook that can still be given results.
struct Hook {
    Hook(TaskContext& task, Shape extents) : emitter(task, std::move(extents)) {}

    Emitter emitter;
    /// The last value that it gives each variable.
    std::map<int, Id> assigned;
    /// Tile arrays by their slots, and written tensors by their numbers.
    std::set<int> loaded;
    std::set<int> stored;
    int statements = 0;
};

/// An element of a tensor, and where it exists.
struct Address {
    Coordinates at;
    Guard inside;
};

class Lowering {
public:
    Lowering(TaskContext& task, std::size_t group)
        : task_(task),
          group_(group),
          node_(task.graph.producer(task.fusion.groups[group].leader)),
          procedure_(*node_.as<ir::Custom>()->procedure),
          terms_(*node_.as<ir::Custom>()),
          extents_(terms_.extents()),
          homes_(procedure_.statements.size()) {}

    kernel::Structured run() && {
        task_.computed.insert(node_.results[0]);
        kernel_.extents = extents_;
        kernel_.tile_rank = static_cast<int>(procedure_.tile.size());
        for (const auto& [type, shape] : procedure_.arrays) {
            kernel_.arrays.push_back({arithmetic_type(type), element_count(shape)});
        }
        for (int number = 0; number < procedure_.written && !procedure_.overwrites; ++number) prepare(number);
        kernel_.body = nest(procedure_.main, [&] { store_returned(); });
        finish(kernel_.body);
        return std::move(kernel_);
    }

private:
    /// Where a statement's value was computed.
    struct Home {
        Hook* hook = nullptr;
        Id id = 0;
    };

    Hook& hook() {
        if (open_ == nullptr) {
            open_ = &hooks_.emplace_back(task_, extents_);
            blocks_.back().push_back({.kind = Statement::Kind::compute});
        }
        return *open_;
    }

    kernel::Builder& builder() { return hook().emitter.builder(); }

    void add(Statement statement) {
        open_ = nullptr;
        blocks_.back().push_back(std::move(statement));
    }

    Statements nest(const ir::Block& block, const std::function<void()>& at_end = [] {}) {
        open_ = nullptr;
        blocks_.emplace_back();
        for (const StatementId id : block) lower(id);
        at_end();
        open_ = nullptr;
        Statements statements = std::move(blocks_.back());
        blocks_.pop_back();
        return statements;
    }

    /// Hooks were opened in the order in which this meets them.
    void finish(Statements& statements) {
        for (Statement& statement : statements) {
            if (statement.kind == Statement::Kind::compute) {
                Hook& next = hooks_.front();
                for (const auto& [variable, id] : next.assigned) {
                    statement.targets.push_back(variable);
                    next.emitter.builder().result(id);
                }
                statement.hook = std::move(next.emitter).finish();
                hooks_.pop_front();
            }
            finish(statement.body);
            finish(statement.rest);
        }
        std::erase_if(statements, [](const Statement& statement) {
            return statement.kind == Statement::Kind::compute && statement.hook.code.empty();
        });
    }

    int add_variable(DType type) {
        kernel_.variables.push_back(arithmetic_type(type));
        return static_cast<int>(kernel_.variables.size()) - 1;
    }

    int declare(Id initial) {
        const int variable = add_variable(builder().type_of(initial));
        hook().assigned[variable] = initial;
        return variable;
    }

    Id read(int variable) {
        const auto assigned = hook().assigned.find(variable);
        if (assigned != hook().assigned.end()) return assigned->second;
        return builder().argument(variable, kernel_.variables[variable]);
    }

    /// A statement's value in the open hook.
    Id value(StatementId id) {
        const ir::Statement& statement = procedure_.statements[id];
        if (const auto& index = terms_.index(id)) return builder().index(*index);
        if (const auto& guard = terms_.guard(id)) return builder().condition(*guard);
        if (statement.kind == Kind::constant) return builder().constant(statement.constant);
        if (statement.kind == Kind::extent) return builder().index(terms_.count(statement));
        const Home& home = homes_[id];
        if (home.hook == &hook()) return home.id;
        const auto [entry, is_new] = variables_.try_emplace(id);
        if (is_new) home.hook->assigned[entry->second = add_variable(statement.type)] = home.id;
        return read(entry->second);
    }

    void lower(StatementId id) {
        const ir::Statement& s = procedure_.statements[id];
        if (terms_.index(id) || terms_.guard(id)) return;
        if (open_ != nullptr && ++open_->statements > max_hook_statements) open_ = nullptr;
        switch (s.kind) {
        case Kind::map: define(id, apply(s)); break;
        case Kind::load: define(id, load(s)); break;
        case Kind::load_tile: define(id, load_tile(s)); break;
        case Kind::read: define(id, read(variables_.at(s.number))); break;
        case Kind::fold: define(id, fold(s)); break;
        case Kind::declare: variables_[id] = declare(value(s.operands[0])); break;
        case Kind::assign: assign(variables_.at(s.number), value(s.operands[0])); break;
        case Kind::store: store(s); break;
        case Kind::store_tile: store_tile(s); break;
        case Kind::barrier: add({.kind = Statement::Kind::barrier}); break;
        case Kind::repeat: repeat(s, [] {}); break;
        case Kind::branch: branch(s); break;
        case Kind::loop: loop(s); break;
        default: break;
        }
    }

    void define(StatementId id, Id result) { homes_[id] = {&hook(), result}; }
    void assign(int variable, Id result) { hook().assigned[variable] = result; }

    /// A narrow integer wraps after every operation, whereas a half keeps f32's precision until it is stored.
    Id map(Op op, DType type, std::span<const Id> operands) {
        const Id result = builder().map(op, operands);
        return is_half(type) ? result : builder().cast(result, type);
    }

    Id apply(const ir::Statement& statement) {
        std::vector<Id> operands;
        for (const StatementId operand : statement.operands) operands.push_back(value(operand));
        return statement.op == Op::cast ? builder().cast(operands[0], statement.type)
                                        : map(statement.op, statement.type, operands);
    }

    void repeat(const ir::Statement& statement, const std::function<void()>& at_end) {
        const std::int64_t count = terms_.count(statement);
        if (count == 0) return;
        extents_.push_back(count);
        add({.kind = Statement::Kind::repeat, .count = count, .body = nest(statement.body, at_end)});
        extents_.pop_back();
    }

    Id fold(const ir::Statement& statement) {
        const int total = declare(builder().constant(identity(statement.op, statement.type)));
        repeat(statement, [&] {
            assign(total, map(statement.op, statement.type, std::vector{read(total), value(statement.operands[0])}));
        });
        return read(total);
    }

    void branch(const ir::Statement& statement) {
        add({.kind = Statement::Kind::branch,
             .condition = declare(value(statement.operands[0])),
             .body = nest(statement.body),
             .rest = nest(statement.rest)});
    }

    void loop(const ir::Statement& statement) {
        Statement result{.kind = Statement::Kind::loop};
        result.body = nest(statement.body, [&] { result.condition = declare(value(statement.operands[0])); });
        result.rest = nest(statement.rest);
        add(std::move(result));
    }

    /// An i64 that may be anything, as an index in [-1, extent].
    Index nearly_inside(Id coordinate, std::int64_t extent) {
        kernel::Builder& b = builder();
        const Id near = b.map(Op::min, {b.map(Op::max, {coordinate, b.index(-1)}), b.index(extent)});
        return b.as_index(b.map(Op::add, {near, b.index(1)}), extent + 2) - 1;
    }

    Address locate(const ir::Statement& access, const Shape& shape) {
        Address address;
        for (const int axis : all_axes(shape.size())) {
            const StatementId id = access.operands[axis];
            const std::optional<Index>& index = terms_.index(id);
            address.at.push_back(index ? *index : nearly_inside(value(id), shape[axis]));
            address.inside = address.inside && Guard::within(address.at.back(), shape[axis]);
        }
        if (element_count(shape) == 0) address.inside = Guard::less(0, 0);
        return address;
    }

    Id load(const ir::Statement& statement) {
        const ir::ValueId operand = node_.operands[statement.number];
        const auto [at, inside] = locate(statement, task_.graph.shape(operand));
        const Id zero = builder().constant(Literal::of(statement.type, 0));
        return inside.never() ? zero : builder().choose(inside, hook().emitter.fetch(operand, at, inside), zero);
    }

    Id load_tile(const ir::Statement& statement) {
        const int slot = kernel::tile_array_slot(statement.number);
        if (hook().stored.contains(slot)) open_ = nullptr;
        hook().loaded.insert(slot);
        const Shape& shape = procedure_.arrays[statement.number].shape;
        const auto [at, inside] = locate(statement, shape);
        return builder().load(slot, arithmetic_type(statement.type), kernel::flatten(at, shape), inside);
    }

    void begin_store(int memory) {
        if (hook().loaded.contains(memory) || hook().stored.contains(memory)) open_ = nullptr;
        hook().stored.insert(memory);
    }

    void store_tile(const ir::Statement& statement) {
        const int slot = kernel::tile_array_slot(statement.number);
        begin_store(slot);
        const Shape& shape = procedure_.arrays[statement.number].shape;
        const auto [at, inside] = locate(statement, shape);
        builder().store(slot, arithmetic_type(statement.type), kernel::flatten(at, shape),
                        value(statement.operands.back()), inside);
    }

    /// The result that a written tensor becomes, unless nothing needs it.
    std::optional<ir::ValueId> written(int number) const {
        const ir::ValueId result = node_.results[procedure_.returned.size() + number];
        return task_.storage.is_needed(result) ? std::optional(result) : std::nullopt;
    }

    void store(const ir::Statement& statement) {
        const std::optional<ir::ValueId> result = written(statement.number);
        if (!result) return;
        begin_store(statement.number);
        const auto [at, inside] = locate(statement, task_.graph.shape(*result));
        hook().emitter.store(*result, at, value(statement.operands.back()), inside);
    }

    void prepare(int number) {
        const std::optional<ir::ValueId> result = written(number);
        if (!result) return;
        Emitter emitter(task_, task_.graph.shape(*result));
        const Coordinates point = emitter.builder().axes();
        const ir::ValueId initial = node_.operands[node_.operands.size() - procedure_.written + number];
        emitter.store(*result, point, emitter.fetch(initial, point));
        kernel_.preparations.push_back(std::move(emitter).finish());
    }

    void store_returned() {
        if (procedure_.returned.empty()) return;
        const Shape& space = task_.fusion.groups[group_].space;
        Emitter emitter(task_, space);
        emitter.compute(group_, emitter.builder().axes());
        Guard inside;
        for (const int axis : all_axes(space.size()))
            inside = inside && Guard::less(terms_.position()[axis], space[axis]);
        std::vector<Id> returned;
        for (const StatementId id : procedure_.returned) returned.push_back(value(id));
        builder().splice(std::move(emitter).finish(), terms_.position(), returned, inside);
    }

    TaskContext& task_;
    std::size_t group_;
    const ir::Node& node_;
    const ir::Procedure& procedure_;
    IndexTerms terms_;
    /// The kernel's, and the count of each `repeat` that is being lowered.
    Shape extents_;
    kernel::Structured kernel_;
    /// The lists of statements that are being made, outermost first.
    std::vector<Statements> blocks_;
    std::deque<Hook> hooks_;
    Hook* open_ = nullptr;
    std::vector<Home> homes_;
    /// The variable that a statement declares, or that hands its value on.
    std::map<StatementId, int> variables_;
};

}  // namespace

kernel::Structured lower_custom(TaskContext& task, std::size_t group) {
    return Lowering(task, group).run();
}

}  // namespace ferrule::compiler

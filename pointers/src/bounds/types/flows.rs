//! Builds the graph of how pointers flow through values, calls and fields.

use attrium_ir::{Call, CastOp, ConstantKind, GlobalId, InstId, Module, Op, Through, Value};
use attrium_program::View;
use attrium_program::address_taken::is_visible;
use rustc_hash::FxHashSet;

use super::fields::{Field, Fields};
use super::graph::{Edge, Graph, Place, Source};
use crate::bounds::outside::is_lookup;
use crate::program::Program;

struct Flows<'a> {
    program: &'a Program<'a>,
    module: &'a Module,
    fields: &'a Fields<'a>,
    graph: Graph,
    /// The values that the current function calls.
    called: FxHashSet<Value>,
}

/// The graph for the `live` functions. A library's users bring memory of their own, while a program's plug-ins only
/// hand back what it gave them.
pub(super) fn build(
    program: &Program<'_>,
    fields: &Fields<'_>,
    live: &[GlobalId],
    is_library: bool,
) -> Graph {
    let module = program.module;
    let mut this = Flows { program, module, fields, graph: Graph::default(), called: FxHashSet::default() };
    let export = |graph: &mut Graph, place| {
        if is_library { graph.add_outside(place) } else { graph.add(place, Source::Outside) }
    };
    for (id, global) in module.globals.iter().filter(|(id, _)| !module.name(*id).starts_with(b"llvm.")) {
        let (Some(variable), place) = (global.variable(), Place::Written(Field::Variable(id))) else {
            continue;
        };
        for (field, value) in fields.in_initializer(id) {
            this.flow_value(id, value, Place::Written(field), Edge::Copy);
        }
        if global.is_declaration() {
            this.graph.add_outside(place);
        } else if is_visible(module, id) && !variable.constant {
            export(&mut this.graph, place);
        }
    }
    for &function in live {
        let Some(view) = program.view(function) else { continue };
        let callees = view.body.calls().map(|(_, call)| call.callee);
        this.called = callees
            .flat_map(|callee| module.pointer_chain(Some(&view.body), callee, Through::CASTS))
            .collect();
        view.body.insts().for_each(|inst| this.instruction(function, view, inst));
        let is_exported = is_visible(module, function) && module.name(function) != b"main";
        for position in (0..view.body.arg_types().len() as u32).filter(|_| is_exported) {
            export(&mut this.graph, Place::Value(function, Value::arg(position)));
        }
    }
    this.connect_functions();
    this.graph.spread();
    this.graph
}

impl Flows<'_> {
    fn flow_value(&mut self, function: GlobalId, value: Value, to: Place, edge: Edge) {
        let module = self.module;
        if !value.is_constant() {
            return self.graph.flow(Place::Value(function, value), to, edge);
        }
        let base = module.pointer_base(None, value, Through::CASTS | Through::ALIASES);
        match (base.as_global(), module.pools.constant_kind(base)) {
            (_, _) if edge == Edge::Through => {}
            (Some(id), _) if module[id].function().is_some() => self.graph.add(to, Source::Function(id)),
            (Some(id), _) if module[id].variable().is_none() => self.graph.add(to, Source::Outside),
            (_, Some(ConstantKind::Aggregate(elements))) => {
                elements.iter().for_each(|&it| self.flow_value(function, it, to, edge))
            }
            (_, Some(ConstantKind::Expr(expr))) if expr.op == Op::Cast(CastOp::PtrToInt) => {
                self.flow_value(function, expr.operands[0], to, edge)
            }
            _ => {}
        }
    }

    fn instruction(&mut self, function: GlobalId, view: &View<'_>, inst: InstId) {
        let (body, program) = (&*view.body, self.program);
        let (operands, result) = (body.operands(inst), Place::Value(function, inst.into()));
        let has_words = |value: Value| program.word_count(program.module.type_of(body, value)) > 0;
        let address = if let Op::Gep(_) = body[inst].op {
            Some(operands[0])
        } else {
            self.module.memory_access(body, inst).map(|it| it.pointer)
        };
        if let Some(address) = address {
            let chain = self.module.pointer_chain(Some(body), address, Through::CASTS);
            chain
                .filter(|it| !it.is_constant() && !self.called.contains(it))
                .for_each(|it| self.graph.mark_as_data(Place::Value(function, it)));
        }
        match (body[inst].op, body.call(inst)) {
            (_, Some(call)) => self.call(function, view, inst, &call),
            (Op::Ret, _) => operands
                .iter()
                .filter(|&&it| has_words(it))
                .for_each(|&it| self.flow_value(function, it, Place::Result(function), Edge::Copy)),
            (Op::Store(_), _) if has_words(operands[0]) => {
                let lanes = program.module.pools.constant_kind(operands[0]);
                for (lane, field) in self.fields.of_access(view, inst, operands[1], operands[0]) {
                    let value = match &lanes {
                        Some(ConstantKind::Aggregate(lanes))
                            if lanes.len()
                                == program.word_count(program.module.type_of(body, operands[0])) =>
                        {
                            lanes[lane]
                        }
                        _ => operands[0],
                    };
                    let edge = match field {
                        Field::Unknown | Field::Elsewhere | Field::Inside(_) => Edge::Blind,
                        Field::Variable(_) => Edge::Copy,
                        Field::Named(..) | Field::Laid(..) | Field::At(..) => Edge::Shared,
                    };
                    self.flow_value(function, value, Place::Written(field), edge);
                }
            }
            _ if !has_words(inst.into()) => {}
            (Op::Load(_), _) => {
                for (_, field) in self.fields.of_access(view, inst, operands[0], inst.into()) {
                    match field {
                        // A read cannot go by the offset alone, or it would have to meet every struct.
                        Field::Unknown | Field::Elsewhere | Field::At(_) | Field::Inside(_) => {
                            self.graph.add(result, Source::Any)
                        }
                        Field::Variable(_) => self.graph.flow(Place::Written(field), result, Edge::Copy),
                        Field::Named(..) | Field::Laid(..) => {
                            self.graph.flow(Place::Written(field), result, Edge::Copy);
                            self.graph.add(result, Source::Contents(field));
                        }
                    }
                }
                self.graph.add(result, Source::Contents(Field::Unknown));
                let base =
                    self.module.pointer_base(Some(body), operands[0], Through::CASTS | Through::OFFSETS);
                self.flow_value(function, base, result, Edge::Through);
            }
            (Op::CmpXchg(..) | Op::AtomicRmw(..), _) => {
                self.flow_value(
                    function,
                    operands[operands.len() - 1],
                    Place::Written(Field::Unknown),
                    Edge::Blind,
                );
                self.graph.add(result, Source::Any);
            }
            (
                Op::Phi
                | Op::Select
                | Op::Freeze
                | Op::Cast(_)
                | Op::ExtractValue
                | Op::InsertValue
                | Op::ExtractElement
                | Op::InsertElement
                | Op::ShuffleVector,
                _,
            ) => {
                let values = operands
                    .iter()
                    .filter(|it| it.as_block().is_none() && it.as_index().is_none() && has_words(**it));
                let edge =
                    if body[inst].op == Op::Cast(CastOp::IntToPtr) { Edge::Shared } else { Edge::Copy };
                values.for_each(|&it| self.flow_value(function, it, result, edge));
            }
            (Op::Gep(_), _) => self.flow_value(function, operands[0], result, Edge::Through),
            (Op::Alloca { .. }, _) => {}
            _ => self.graph.add(result, Source::Any),
        }
    }

    fn call(&mut self, function: GlobalId, view: &View<'_>, inst: InstId, call: &Call<'_>) {
        let (program, module, site) = (self.program, self.module, view.site(call.id));
        let (result, signature) = (Place::Value(function, inst.into()), call.info.function_type);
        let defined = site.callee.filter(|&callee| program.interface(callee).is_some());
        let fixed =
            defined.and_then(|callee| module.signature(callee)).map_or(0, |signature| signature.params.len());
        for (position, &arg) in call
            .args
            .iter()
            .enumerate()
            .filter(|arg| program.word_count(module.type_of(&view.body, *arg.1)) > 0)
        {
            match (defined, site.callee) {
                (Some(callee), _) if position < fixed => self.flow_value(
                    function,
                    arg,
                    Place::Value(callee, Value::arg(position as u32)),
                    Edge::Copy,
                ),
                (None, None) => {
                    self.flow_value(function, arg, Place::Passed(signature, Some(position)), Edge::Shared)
                }
                // It is variadic, or a library has it and may give it back.
                _ => self.flow_value(function, arg, Place::Written(Field::Elsewhere), Edge::Blind),
            }
        }
        let is_unknown = |&callee: &GlobalId| {
            defined.is_none() && program.library.activities(callee).is_none() && site.intrinsic.is_none()
        };
        for &arg in call.args.iter().filter(|_| site.callee.as_ref().is_some_and(is_unknown)) {
            // Unknown code may fill the variable that it is given.
            let base = module.pointer_base(Some(&view.body), arg, Through::CASTS | Through::OFFSETS);
            match (base.as_inst().map(|inst| view.body[inst].op), base.as_global()) {
                (Some(Op::Alloca { .. }), _) => {
                    self.graph.add(Place::Value(function, base), Source::OutsideMemory)
                }
                (_, Some(id)) => self.graph.add_outside(Place::Written(Field::Variable(id))),
                _ => {}
            }
        }
        if program.word_count(view.body[inst].ty) == 0 {
            return;
        }
        match site.callee {
            None => {
                self.graph.flow(Place::Passed(signature, None), result, Edge::Copy);
                self.flow_value(function, call.callee, result, Edge::Through);
            }
            Some(callee) if defined.is_some() => self.graph.flow(Place::Result(callee), result, Edge::Copy),
            Some(callee) if is_lookup(module.name(callee)) => self.graph.add(result, Source::LookedUp),
            Some(callee) if module.name(callee).ends_with(b"signal") => {
                self.graph.add(result, Source::Outside)
            }
            Some(callee) if program.library.activities(callee).is_some() || site.intrinsic.is_some() => {
                self.graph.add(result, Source::Any)
            }
            Some(_) => self.graph.add_outside(result),
        }
    }

    /// Lets each call through a pointer meet the functions that have its signature.
    fn connect_functions(&mut self) {
        let taken = self
            .graph
            .sources
            .iter()
            .filter_map(|source| if let Source::Function(id) = source { Some(*id) } else { None });
        for id in taken.collect::<Vec<_>>() {
            let (signature, count) =
                (self.module[id].value_type, self.module.signature(id).map_or(0, |it| it.params.len()));
            for position in 0..count {
                self.graph.flow(
                    Place::Passed(signature, Some(position)),
                    Place::Value(id, Value::arg(position as u32)),
                    Edge::Copy,
                );
            }
            match self.module[id].is_declaration() {
                true if is_lookup(self.module.name(id)) => {
                    self.graph.add(Place::Passed(signature, None), Source::LookedUp)
                }
                true => self.graph.add(Place::Passed(signature, None), Source::Any),
                false => self.graph.flow(Place::Result(id), Place::Passed(signature, None), Edge::Shared),
            }
        }
    }
}

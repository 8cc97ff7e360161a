//! The calls that take stack, from some functions down. An edge weighs what its caller has on the stack meanwhile.

use attrium_attributes::why::{Optimised, Step, Through, aborts};
use attrium_ir::{AttrKind, GlobalId, Visibility};
use attrium_machine::{Code, FunctionId, Target};
use attrium_program::models::{Flow, Models, StatedStack};
use attrium_program::outline::is_outline;
use attrium_program::stand_in::StandIn;
use attrium_program::{function_attributes, has_operating_system};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::counterparts::Counterparts;
use crate::entries::STARTERS;
use crate::passes::Pass;
use crate::{Name, Names, Place, Source};

/// It stands for the dynamic loader, which binds a function when it is first called.
pub(crate) const BINDER: &str = "_dl_runtime_resolve";
/// The most that a function takes of which optimised IR has no instruction left.
const VANISHED_BYTES: u64 = 136;

const THROUGH_POINTER: &str = " through a pointer";
const NO_CODE: &str = "has no machine code and no stated stack";

/// What is asked, besides of which functions.
pub(crate) struct Question<'q> {
    pub models: &'q Models,
    /// Whether a function is not to be counted. It comes with its id if the IR has it.
    pub is_allowed: &'q (dyn Fn(&Name, Option<GlobalId>) -> bool + Sync),
    pub includes_exits: bool,
    pub is_closed: bool,
    /// If the bounds are to hold in any program: the functions of which that may have other copies, in order.
    pub replaceable: Option<&'q [GlobalId]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// One of the functions that are asked about, by its number.
    Subject(usize),
    Code(FunctionId),
    /// Whatever the link makes of a symbol.
    Symbol(String),
    /// Whatever a pointer to this function of the IR leads to.
    Pointee(GlobalId),
    /// The indirect calls of a node of the IR's call graph, and of all that may have been inlined into it. If the flag
    /// is set, its direct calls count as such too.
    Indirect(usize, bool),
}

/// Why a node has no bound.
pub(super) enum Cause {
    /// The text follows its name.
    Itself {
        text: &'static str,
        is_certain: bool,
        advice: Option<String>,
    },
    InIr(Step),
}

pub(super) struct Edge<T = usize> {
    pub to: T,
    pub bytes: u64,
    /// What follows the callee's name, if the call is not a plain one.
    pub how: &'static str,
}

pub(super) struct Node<T = usize> {
    pub key: Key,
    /// What it takes itself.
    pub bytes: u64,
    pub edges: Vec<Edge<T>>,
    pub cause: Option<Cause>,
    /// Whether it is a frame, and not just a way to others.
    pub is_level: bool,
    pub is_left_out: bool,
}

impl Node<Key> {
    fn link(&mut self, to: Key, bytes: u64, how: &'static str) {
        self.edges.push(Edge { to, bytes, how });
    }

    fn fail(&mut self, text: &'static str, advice: Option<String>) {
        self.cause.get_or_insert(Cause::Itself { text, is_certain: false, advice });
    }
}

pub(super) struct Graph<'g> {
    /// The subjects come first.
    pub nodes: Vec<Node>,
    pub source: &'g Source<'g>,
    pub question: &'g Question<'g>,
    pass: &'g Pass<'g>,
    code: &'g Code,
    subjects: &'g [GlobalId],
    counterparts: Counterparts<'g>,
    /// The copies of each function of the source that may be called, itself among them.
    called: FxHashMap<GlobalId, Vec<GlobalId>>,
    /// The functions that some call names.
    named: FxHashSet<GlobalId>,
    optimised: Optimised<'g>,
    is_shared_library: bool,
}

fn state(symbol: &str) -> String {
    format!("put `@stack BYTES = {symbol}` in a --models file, after its first line `attrium-models 1`")
}

impl<'g> Graph<'g> {
    pub fn new(
        pass: &'g Pass<'g>,
        names: &Names,
        code: &'g Code,
        question: &'g Question<'g>,
        subjects: &'g [GlobalId],
    ) -> Result<Self, String> {
        let (source, module, mut called) =
            (&pass.source, pass.source.module, FxHashMap::<_, Vec<_>>::default());
        pass.called().for_each(|id| called.entry(source.original(id)).or_default().push(id));
        let calls = module.definitions().flat_map(|(_, body)| body.calls());
        let mut graph = Self {
            nodes: Vec::new(),
            source,
            question,
            pass,
            code,
            subjects,
            counterparts: Counterparts::new(source, names, code),
            called,
            named: calls
                .filter_map(|(_, call)| Some(source.original(module.direct_callee(call.callee)?)))
                .collect(),
            optimised: Optimised::new(module),
            is_shared_library: attrium_attributes::why::is_shared_library(module),
        };
        let mut level: Vec<Key> = (0..subjects.len()).map(Key::Subject).collect();
        let mut numbers: FxHashMap<Key, usize> = level.iter().cloned().zip(0..).collect();
        while !level.is_empty() {
            let found = std::mem::take(&mut level).into_par_iter().map(|key| graph.node(key));
            for Node { key, bytes, edges, cause, is_level, is_left_out } in
                found.collect::<Result<Vec<_>, _>>()?
            {
                let number = |Edge { to, bytes, how }: Edge<Key>| {
                    let next = numbers.len();
                    let to = *numbers.entry(to).or_insert_with_key(|key| {
                        level.push(key.clone());
                        next
                    });
                    Edge { to, bytes, how }
                };
                let edges = edges.into_iter().map(number).collect();
                graph.nodes.push(Node { key, bytes, edges, cause, is_level, is_left_out });
            }
        }
        Ok(graph)
    }

    /// The name and the place of a node, unless it is only a way to others.
    pub fn label(&self, node: usize) -> Option<(Name, Option<Place>)> {
        let of_ir =
            |id| (self.source.name(id).clone(), self.source.places.of_function(self.source.original(id)));
        match &self.nodes[node].key {
            &Key::Subject(number) => Some(of_ir(self.subjects[number])),
            &Key::Pointee(function) => Some(of_ir(function)),
            Key::Symbol(name) => Some((Name::of(name.clone()), None)),
            Key::Code(function) => {
                let place = self.counterparts.in_ir.get(function).and_then(|ids| of_ir(*ids.first()?).1);
                Some((Name::of(self.counterparts.symbols[function][0].into()), place))
            }
            Key::Indirect(..) => None,
        }
    }

    pub fn how_to_state(&self, node: usize) -> String {
        state(&self.label(node).map(|label| label.0.symbol).unwrap_or_default())
    }

    fn in_ir(&self, symbol: &str) -> Option<GlobalId> {
        self.source.module.find_global(symbol).and_then(|id| self.source.module.direct_callee(id.into()))
    }

    /// The stack that a model or a summary gives a symbol, if that holds here.
    fn stated(&self, symbol: &str) -> Option<StatedStack> {
        let stack = self.question.models.stack(symbol.as_bytes())?;
        let is_true = stack.summary.is_none_or(|summary| self.pass.examiner.library().is_settled(summary));
        (is_true && !(stack.leaves_out_exits && self.question.includes_exits)).then_some(stack)
    }

    /// Settles a node by what the user says of its symbols, and returns whether that did.
    fn settle(&self, node: &mut Node<Key>, symbols: &[&str]) -> bool {
        let Question { is_allowed, includes_exits, .. } = *self.question;
        // A compiler makes aliases of functions that are alike, so what is said of one name is said of no other.
        let is_excused = |symbol: &&str| is_allowed(&Name::of((*symbol).into()), self.in_ir(symbol));
        // The machine code is more exact than a summary, and is this program's.
        let counts = |it: &StatedStack, symbol| {
            !it.is_builtin
                && (it.summary.is_none()
                    || self.code.resolve(symbol).is_empty() && !matches!(node.key, Key::Code(_)))
        };
        let stated = symbols.iter().filter_map(|symbol| self.stated(symbol).filter(|it| counts(it, symbol)));
        let rests_on_exits = stated.clone().any(|stack| stack.leaves_out_exits);
        let stated = stated.map(|stack| stack.bytes).max();
        node.is_left_out = rests_on_exits
            || !includes_exits && stated.is_none() && symbols.iter().all(|it| aborts(it.as_bytes()));
        node.bytes = stated.unwrap_or(0);
        stated.is_some() || node.is_left_out || symbols.iter().all(is_excused)
    }

    /// Whether the dynamic loader may have to look a symbol up when it is called.
    fn is_bound_lazily(&self, caller: FunctionId, symbol: &str) -> bool {
        let (module, found) = (self.source.module, self.code.resolve(symbol));
        let may_be_replaced =
            |id: GlobalId| self.is_shared_library && module[id].visibility == Visibility::Default;
        has_operating_system(module)
            && match self.question.models.stack(symbol.as_bytes()) {
                Some(stack) if !stack.is_builtin && (stack.summary.is_none() || found.is_empty()) => false,
                Some(_) if found.is_empty() => true,
                _ => {
                    !found.is_empty() && self.code.is_linked(caller)
                        || found.iter().any(|&callee| self.code.is_linked(callee))
                        || !found.is_empty() && module.find_global(symbol).is_some_and(may_be_replaced)
                }
            }
    }

    fn key(target: &Target<FunctionId>) -> Option<Key> {
        match target {
            &Target::Function(function) => Some(Key::Code(function)),
            Target::Symbol { name, .. } => Some(Key::Symbol(name.clone())),
            Target::Pointer { .. } => None,
        }
    }

    /// Whether a function whose address is taken in the machine code may be called by that address, though the IR's
    /// call is direct or is made only by the code generator.
    fn may_be_called_by_address(&self, target: &Target<FunctionId>) -> bool {
        let is_named = |ids: Option<&std::collections::BTreeSet<GlobalId>>| {
            ids.is_none_or(|ids| ids.iter().any(|id| self.named.contains(id)))
        };
        match target {
            Target::Function(function) => is_named(self.counterparts.in_ir.get(function)),
            Target::Symbol { name, .. } => match self.source.module.find_global(name) {
                Some(id) if self.source.module[id].variable().is_some() => false,
                Some(_) if self.in_ir(name).is_some_and(|id| self.named.contains(&id)) => true,
                Some(_) => self.question.models.stack(name.as_bytes()).is_some(),
                None => self.question.models.has(name.as_bytes()) || !self.code.resolve(name).is_empty(),
            },
            Target::Pointer { .. } => false,
        }
    }

    fn fill_code(&self, node: &mut Node<Key>, function: FunctionId) -> Result<(), String> {
        let (module, symbols) = (self.source.module, &self.counterparts.symbols[&function]);
        node.is_level = true;
        if self.settle(node, symbols) {
            return Ok(());
        }
        let never_returns = |symbol: &str| {
            aborts(symbol.as_bytes())
                || symbol == "_Unwind_Resume"
                || self
                    .in_ir(symbol)
                    .is_some_and(|id| function_attributes(module, id).has(AttrKind::NoReturn))
        };
        let (frame, is_linked) = (self.code.frame(function, &never_returns)?, self.code.is_linked(function));
        let advice = || Some(format!("if you know its bound, {}", state(symbols[0])));
        node.bytes = frame.bytes;
        node.cause = frame.problem.map(|text| Cause::Itself { text, is_certain: false, advice: advice() });
        let own: Vec<GlobalId> =
            self.counterparts.in_ir.get(&function).into_iter().flatten().copied().collect();
        let is_replaceable = |id: &GlobalId| match self.question.replaceable {
            Some(copies) => module.is_interposable(*id) || copies.binary_search(id).is_ok(),
            None => !is_linked && !self.question.is_closed && module.is_interposable(*id),
        };
        if own.iter().any(is_replaceable) {
            let advice = "if the inputs are the whole program, add --closed-world";
            node.fail("has a body that the linker may replace", Some(advice.into()));
        }
        let merged =
            self.counterparts.merged_from.get(&function).into_iter().flatten().filter(|_| !own.is_empty());
        let bodies = own.iter().chain(merged).filter_map(|id| self.called.get(id)).flatten();
        let bodies: Vec<usize> = bodies.filter_map(|&id| self.pass.examiner.node(id)).collect();
        let is_optimised = own.iter().any(|&id| self.optimised.contains(id));
        for call in &frame.calls {
            let mut indirect = |bytes, takes_direct| {
                bodies
                    .iter()
                    .for_each(|&body| node.link(Key::Indirect(body, takes_direct), bytes, THROUGH_POINTER))
            };
            match &call.target {
                &Target::Function(callee) => node.link(Key::Code(callee), call.depth, ""),
                Target::Symbol { name, may_be_lazy } => {
                    let flows = self.in_ir(name).map_or(&[][..], |id| self.pass.examiner.library().flows(id));
                    let calls_back = flows.iter().any(|flow| matches!(flow, Flow::Calls { .. }))
                        && !STARTERS.split_whitespace().any(|starter| starter == name);
                    if let Some(stack) = self.question.models.stack(name.as_bytes()).filter(|_| calls_back) {
                        indirect(call.depth + stack.bytes, false);
                        if bodies.is_empty() {
                            node.fail("hands a library a function that is not known", advice());
                        }
                    }
                    node.link(Key::Symbol(name.clone()), call.depth, "");
                    if *may_be_lazy && self.is_bound_lazily(function, name) {
                        node.link(
                            Key::Symbol(BINDER.into()),
                            call.depth,
                            ", the loader, on a library function's first call",
                        );
                    }
                }
                Target::Pointer { seems_local: true } => indirect(call.depth, false),
                Target::Pointer { .. } if bodies.is_empty() => {
                    node.fail("calls through a pointer, and has no IR to tell where that leads", advice())
                }
                Target::Pointer { .. } => {
                    // An optimiser may have made direct in the IR what is not so here, and a link leaves no relocations.
                    indirect(call.depth, is_optimised || is_linked);
                    node.bytes = node.bytes.max(if is_optimised { call.depth + VANISHED_BYTES } else { 0 });
                    let mentions = frame.mentions.iter().filter(|it| self.may_be_called_by_address(it));
                    mentions
                        .filter_map(Self::key)
                        .for_each(|to| node.link(to, call.depth, " through a register"));
                }
            }
        }
        Ok(())
    }

    fn fill_symbol(&self, node: &mut Node<Key>, name: &str) {
        let found = self.code.resolve(name);
        match self.stated(name) {
            _ if self.settle(node, &[name]) => node.is_level = true,
            _ if !found.is_empty() => {
                found.into_iter().for_each(|function| node.link(Key::Code(function), 0, ""))
            }
            Some(stack) => (node.bytes, node.is_level) = (stack.bytes, true),
            None => {
                node.fail(NO_CODE, Some(format!("give its code with --machine-code, or {}", state(name))))
            }
        }
    }

    fn fill_pointee(&self, node: &mut Node<Key>, function: GlobalId) {
        let (module, name) = (self.source.module, self.source.name(function));
        let found = self.counterparts.in_code.get(&function).or(self.counterparts.merged_into.get(&function));
        // If nothing is left of a private function, the compiler has found that no pointer leads to it.
        let may_be_dropped = module[function].body().is_some()
            && !is_outline(module, function)
            && !self.optimised.contains(function)
            && (module[function].linkage.is_local() || module[function].comdat.is_some());
        match found {
            _ if self.settle(node, &[&name.symbol]) => node.is_level = true,
            Some(found) => found.iter().for_each(|&function| node.link(Key::Code(function), 0, "")),
            None if may_be_dropped => {}
            None => node.link(Key::Symbol(name.symbol.clone()), 0, ""),
        }
    }

    fn fill_indirect(&self, node: &mut Node<Key>, from: usize, takes_direct: bool) {
        let (examiner, module) = (self.pass.examiner, self.source.module);
        if let Some(function) = examiner.function_at(from) {
            if let Some(stand_in) = StandIn::of(module, function) {
                node.cause = Some(Cause::InIr(examiner.step_at(function, stand_in.text())));
            }
            let body =
                module[function].body().filter(|_| takes_direct).into_iter().flat_map(|body| body.insts());
            let mut inlined: Vec<_> =
                body.flat_map(|inst| self.source.places.inlined_from(function, inst)).collect();
            inlined.sort_unstable();
            inlined.dedup();
            for name in inlined.into_iter().map(|id| self.source.places.name_of_subprogram(id)) {
                let found = self.counterparts.by_symbol.get(&*name.symbol).into_iter().flatten();
                found.for_each(|&function| node.link(Key::Code(function), 0, ""));
            }
        }
        for edge in examiner.edges(from) {
            let starts_thread = |id| STARTERS.split_whitespace().any(|it| it.as_bytes() == module.name(id));
            if matches!(edge.through, Through::Library(library) if starts_thread(library)) {
                continue;
            }
            let Some(to) = edge.to else {
                node.cause = node.cause.take().or(edge.step.map(Cause::InIr));
                continue;
            };
            if let Some(callee) = examiner.function_at(to).map(|id| self.source.original(id)) {
                let has_code =
                    self.counterparts.in_code.contains_key(&callee) || module[callee].is_declaration();
                if edge.through != Through::Name || takes_direct && has_code {
                    node.link(Key::Pointee(callee), 0, "");
                }
                let (mut scratch, name) = (Self::blank(Key::Pointee(callee)), self.source.name(callee));
                if self.settle(&mut scratch, &[&name.symbol]) {
                    continue;
                }
            }
            node.link(Key::Indirect(to, takes_direct), 0, "");
        }
    }

    fn blank(key: Key) -> Node<Key> {
        Node { key, bytes: 0, edges: Vec::new(), cause: None, is_level: false, is_left_out: false }
    }

    fn node(&self, key: Key) -> Result<Node<Key>, String> {
        let mut node = Self::blank(key.clone());
        match key {
            Key::Subject(number) => {
                match self.counterparts.in_code.get(&self.source.original(self.subjects[number])) {
                    Some(found) => found.iter().for_each(|&function| node.link(Key::Code(function), 0, "")),
                    None if is_outline(self.source.module, self.subjects[number]) => {
                        node.link(Key::Symbol(self.source.name(self.subjects[number]).symbol.clone()), 0, "")
                    }
                    None => node.fail(
                        "has no machine code of its own, as when it is inlined everywhere",
                        Some("ask about the functions that call it".into()),
                    ),
                }
            }
            Key::Code(function) => self.fill_code(&mut node, function)?,
            Key::Symbol(name) => self.fill_symbol(&mut node, &name),
            Key::Pointee(function) => self.fill_pointee(&mut node, function),
            Key::Indirect(from, takes_direct) => self.fill_indirect(&mut node, from, takes_direct),
        }
        Ok(node)
    }
}

//! A module, prepared for the analyses: its functions numbered densely, each with a [`View`].

mod assembly;
mod intrinsic;
mod promote;
mod site;
mod view;

use attrium_engine::{LOOK_AHEAD, meter};
use attrium_ir::prefetch::prefetch;
use attrium_ir::{
    AttrKind, AttrListId, ConstantKind, GlobalId, Module, SecondaryMap, Symbol, TypeId, Value,
    declared_attributes, function_attributes, parameter_attributes,
};
use dashmap::DashMap;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use intrinsic::Intrinsic;
pub use site::Site;
pub use view::{Detail, Tables, View, Visit};

/// By function, some blocks that never run.
pub type DeadBlocks = FxHashMap<GlobalId, FixedBitSet>;

use crate::budgets::Overruns;
use crate::contract::{CallKind, Contract, ContractKey, Promise};
use crate::models::Library;
use crate::outline::Marks;
use crate::points_to::PointsTo;
use crate::stand_in::StandIn;

/// The decoded contracts, which many calls share.
#[derive(Default)]
pub struct Contracts {
    numbers: DashMap<ContractKey, usize, FxBuildHasher>,
    decoded: boxcar::Vec<Contract>,
}

impl Contracts {
    fn get(&self, module: &Module, key: ContractKey) -> &Contract {
        let known = self.numbers.get(&key).map(|number| *number);
        let decode = || self.decoded.push(Contract::decode(&module.pools, module.release, key));
        &self.decoded[known.unwrap_or_else(|| *self.numbers.entry(key).or_insert_with(decode))]
    }
}

/// A function, defined or declared.
pub struct Function<'a> {
    pub id: GlobalId,
    pub signature: TypeId,
    /// What its own attributes promise, with those of its model that hold at any call.
    pub contract: &'a Contract,
    pub view: Option<Box<View<'a>>>,
    /// Whether the body says all that a call does.
    pub exact: bool,
    /// The marks of its body, if that is an outline. It is then not exact.
    pub outline: Option<Marks<'a>>,
    /// Whether the body has all the calls that a call of it makes: it is exact, or is the outline of one that is.
    pub has_all_calls: bool,
    /// Whether code that the analyses cannot see may call it.
    pub unknown_callers: bool,
    /// Whether its arguments may be other than what the known calls pass.
    pub open_arguments: bool,
    /// Whether it may be called where it is not yet, so that it has to accept any arguments.
    pub speculatable: bool,
    pub null_is_valid: bool,
    /// Whether its arithmetic may take subnormal numbers for zero.
    pub flushes_subnormals: bool,
}

impl Function<'_> {
    /// Whether nothing can lie at the null pointer of the type `ty`.
    pub fn null_is_invalid(&self, ty: TypeId) -> bool {
        ty == TypeId::PTR && !self.null_is_valid
    }
}

/// All that the analyses read and never change.
pub struct Program<'a> {
    pub module: &'a Module,
    pub library: Library,
    pub points_to: PointsTo,
    pub functions: Vec<Function<'a>>,
    /// Whether to keep the values that are constant.
    pub for_rewrites: bool,
    /// What the points-to analysis may leave out.
    pub dead: DeadBlocks,
    /// Whether any function may access memory at null, so that passing null on may pass memory.
    null_is_ever_valid: bool,
    numbers: SecondaryMap<GlobalId, Option<u32>>,
}

/// What is needed to prepare one function.
struct Preparer<'a, 'b> {
    module: &'a Module,
    library: &'b Library,
    overruns: &'b Overruns,
    contracts: &'a Contracts,
    intrinsics: SecondaryMap<GlobalId, Option<Intrinsic>>,
    /// The functions that a `__try` calls by name.
    tried: FxHashSet<GlobalId>,
}

/// Whether the target's triple names a system with virtual memory and large stacks.
pub fn has_operating_system(module: &Module) -> bool {
    let systems = ["linux", "darwin", "macos", "windows", "freebsd", "netbsd", "openbsd"];
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    triple.split('-').any(|part| systems.iter().any(|system| part.starts_with(system)))
}

/// What is true of the pointer to a function's own copy of an argument.
pub fn promise_of_copy(module: &Module, function: &Function<'_>, position: usize) -> Promise {
    let set = parameter_attributes(module, function.id, position);
    let size = set.ty(AttrKind::ByVal).and_then(|ty| module.layout.store_size(&module.pools, ty));
    let ty = module.signature(function.id).map(|signature| signature.params[position]);
    Promise {
        noundef: true,
        nonnull: ty.is_some_and(|ty| function.null_is_invalid(ty)),
        bytes: size.and_then(|size| size.try_into().ok()).unwrap_or(0),
        ..Promise::decode(&module.pools, set, false)
    }
}

impl<'a> Preparer<'a, '_> {
    fn function(&self, id: GlobalId) -> Function<'a> {
        let (module, signature) = (self.module, self.module[id].value_type);
        module.prefetch_after(id);
        let key = ContractKey {
            signature,
            site: AttrListId::EMPTY,
            callee: declared_attributes(module, id),
            model: self.library.attributes(id),
            null_is_valid_in_caller: false,
            call_kind: CallKind::Ordinary,
        };
        let contract = self.contracts.get(module, key);
        let has = |kind| function_attributes(module, id).has(kind);
        let has_hidden_code = module[id].function().is_some_and(|function| function.prologue.is_some());
        let null_is_valid = has(AttrKind::NullPointerIsValid);
        let view = module[id].body().map(|body| Box::new(View::new(self, id, body, null_is_valid)));
        let has_guard =
            view.iter().flat_map(|view| &view.sites).any(|site| site.intrinsic == Some(Intrinsic::Guard));
        // A naked function runs its assembly. A coroutine, or a failed guard, returns where its body does not.
        // Under a `__try`, a bad access is a way to leave, and not undefined behaviour.
        let misleading = has(AttrKind::Naked)
            || has(AttrKind::PresplitCoroutine)
            || has_hidden_code
            || has_guard
            || StandIn::of(module, id).is_some()
            || self.tried.contains(&id)
            || contract.returns_twice
            || contract.has_unknown;
        // A call to a `nobuiltin` definition may be treated as one to the library's function.
        let exact = module.has_exact_definition(id) && !misleading && !has(AttrKind::NoBuiltin);
        let outline = Marks::of_function(module, id);
        Function {
            id,
            signature,
            contract,
            view,
            exact: exact && outline.is_none(),
            outline,
            has_all_calls: exact,
            unknown_callers: true,
            open_arguments: true,
            speculatable: has(AttrKind::Speculatable),
            null_is_valid,
            flushes_subnormals: crate::contract::flushes_subnormals(
                &module.pools,
                function_attributes(module, id),
            ),
        }
    }
}

impl Program<'_> {
    /// Drops its functions on all threads, as they have many small allocations.
    pub fn free(self) {
        self.functions.into_par_iter().for_each(meter::each(drop));
    }
}

impl<'a> Program<'a> {
    /// A program of which nothing is known yet about pointers: any function may have unknown callers.
    pub fn new(module: &'a Module, library: Library, contracts: &'a Contracts) -> Self {
        let ids: Vec<GlobalId> =
            module.globals.keys().filter(|&id| module[id].function().is_some()).collect();
        let (mut numbers, mut intrinsics) = (SecondaryMap::new(), SecondaryMap::new());
        for (&id, number) in ids.iter().zip(0..) {
            numbers[id] = Some(number);
            intrinsics[id] = Intrinsic::named(module.name(id));
        }
        let catchers = module.definitions().filter(|&(id, _)| module.catches_faults(id));
        let invokes =
            catchers.flat_map(|(_, body)| body.calls()).filter(|(_, call)| !call.destinations.is_empty());
        let tried = invokes.filter_map(|(_, call)| module.direct_callee(call.callee)).collect();
        let points_to = PointsTo::default();
        let preparer = Preparer {
            module,
            library: &library,
            overruns: &points_to.overruns,
            contracts,
            intrinsics,
            tried,
        };
        let functions =
            ids.par_iter().with_max_len(64).map(meter::each(|&id| preparer.function(id))).collect();
        let null_is_ever_valid =
            ids.iter().any(|&id| function_attributes(module, id).has(AttrKind::NullPointerIsValid));
        Self {
            module,
            library,
            points_to,
            functions,
            for_rewrites: false,
            dead: DeadBlocks::default(),
            null_is_ever_valid,
            numbers,
        }
    }

    /// The functions that an outline may call. It does not tell the values of their arguments.
    fn called_by_outlines(&self, points_to: &PointsTo) -> FxHashSet<GlobalId> {
        let (mut called, mut sets) = (FxHashSet::default(), FxHashSet::default());
        for function in self.functions.iter().filter(|it| it.outline.is_some()) {
            called.extend(function.view.iter().flat_map(|view| &view.sites).filter_map(|site| site.callee));
            let facts = &points_to.bodies[function.id];
            sets.extend(facts.targets.iter().map(|entry| entry.1));
            sets.extend(facts.callbacks.iter().flat_map(|entry| &entry.1).map(|callback| callback.targets));
        }
        called.extend(sets.into_iter().flat_map(|set| points_to.target_set(set)));
        called
    }

    /// Takes in the results of the points-to analysis.
    pub fn set_points_to(&mut self, points_to: PointsTo) {
        let (module, called_by_outlines) = (self.module, self.called_by_outlines(&points_to));
        self.functions.par_iter_mut().with_min_len(64).for_each(meter::each(
            |function: &mut Function<'_>| {
                let id = function.id;
                function.unknown_callers =
                    points_to.has_unknown_callers(id) || !function.has_all_calls || function.speculatable;
                function.open_arguments = function.unknown_callers
                    || function.outline.is_some()
                    || called_by_outlines.contains(&id)
                    || module[id].function().is_some_and(|it| it.gc != Symbol::EMPTY);
                function.view.iter_mut().for_each(|view| view.set_cells(&points_to.bodies[id].cells));
            },
        ));
        points_to.overruns.absorb(&self.points_to.overruns);
        self.points_to = points_to;
    }

    /// Starts to load a function that a loop will come to in `distance` steps: see [`attrium_engine::look_ahead`].
    #[inline]
    pub fn prefetch(&self, number: usize, distance: usize, tables: Tables) {
        let Some(function) = self.functions.get(number).filter(|_| !tables.is_empty()) else { return };
        match (distance, function.view.as_deref().filter(|_| distance < LOOK_AHEAD)) {
            (LOOK_AHEAD, _) => prefetch(function),
            (3, Some(view)) => prefetch(view),
            (2, Some(view)) => view.prefetch(tables),
            (1, Some(view)) if tables.contains(Tables::CODE) => view.body.prefetch(),
            _ => {}
        }
    }

    /// The result of `work` for each of `count` nodes, in parallel. It reads these tables of those that are functions.
    #[track_caller]
    pub fn map<R: Send>(
        &self,
        count: usize,
        tables: Tables,
        work: impl Fn(usize) -> R + Sync + Send,
    ) -> Vec<R> {
        meter::map(0..count, |node| {
            (1..=LOOK_AHEAD).for_each(|distance| self.prefetch(node + distance, distance, tables));
            work(node)
        })
    }

    /// Whether no function can access anything through a constant.
    pub fn points_nowhere(&self, value: Value) -> bool {
        match self.module.pools.constant_kind(value) {
            Some(ConstantKind::Zero) => {
                !self.null_is_ever_valid && self.module.constant_type(value) == Some(TypeId::PTR)
            }
            kind => matches!(kind, Some(ConstantKind::Undef | ConstantKind::Poison)),
        }
    }

    /// The place of a function in [`Self::functions`], which is also its node in every solve.
    pub fn number(&self, id: GlobalId) -> Option<usize> {
        self.numbers[id].map(|number| number as usize)
    }
}

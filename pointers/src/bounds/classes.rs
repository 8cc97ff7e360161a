//! The class that C++ code takes an object to have, when it makes a virtual call.
//!
//! With `-fwhole-program-vtables`, clang assumes a type test of the vtable's pointer before the call. Without that flag,
//! `this` in a virtual method has the method's class. Optimised code also has a tag for type-based alias analysis on the
//! load of the object's pointer. That names its class only if types are assumed, since a cast to any other is legal.

use std::cell::{OnceCell, RefCell};

use attrium_ir::cfg::Adjacency;
use attrium_ir::{
    AttrKind, Body, CallId, ConstantKind, EntityRef, GlobalId, InstId, MdKind, MdOperand, MdRef, Module, Op,
    Value, ValueKind,
};
use attrium_program::address_taken::address_taken;
use attrium_program::{Program, View, parameter_attributes};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::vtables::Vtables;

/// The most values that an object's pointer is traced back through.
const MAX_TRACED: usize = 256;

/// The names of the types in an access's `!tbaa`.
#[derive(Clone, Copy)]
pub(super) struct Tag<'m> {
    /// The outermost struct that the access names; else the same as `access`.
    pub base: &'m [u8],
    pub access: &'m [u8],
}

impl<'m> Tag<'m> {
    pub fn of(module: &'m Module, body: &Body, inst: InstId) -> Option<Self> {
        let name = |node: &MdRef| {
            Some(module.pools.bytes(module.metadata.tuple(node.as_node()?)?.first()?.as_string()?))
        };
        let [base, access, ..] = module.metadata.tuple(body.attachment(inst, MdKind::TBAA)?)? else {
            return None;
        };
        Some(Self { base: name(base)?, access: name(access)? })
    }
}

pub(super) struct Classes<'a> {
    program: &'a Program<'a>,
    assumes_types: bool,
    /// The functions whose address is taken, and the direct calls of each function.
    callers: OnceCell<(FixedBitSet, Adjacency<(GlobalId, CallId)>)>,
    vtables: OnceCell<Vtables<'a>>,
    found: RefCell<FxHashMap<(GlobalId, Value), Option<MdRef>>>,
}

impl<'a> Classes<'a> {
    pub fn new(program: &'a Program<'a>, assumes_types: bool) -> Self {
        let (callers, vtables, found) = Default::default();
        Self { program, assumes_types, callers, vtables, found }
    }

    pub fn vtables(&self) -> &Vtables<'a> {
        self.vtables.get_or_init(|| Vtables::new(self.program.module))
    }

    /// The class that `vtable` is assumed to belong to before `inst`.
    pub fn tested(&self, view: &View<'_>, vtable: Value, inst: InstId) -> Option<MdRef> {
        let (module, body) = (self.program.module, &*view.body);
        let call_of = |user: InstId, names: &[&[u8]]| {
            body.call(user)
                .filter(|call| call.callee.as_global().is_some_and(|id| names.contains(&module.name(id))))
        };
        let precedes = |user: InstId| match (view.block(user), view.block(inst)) {
            (above, below) if above == below => user < inst,
            (above, below) => view.dominators.dominates(above, below),
        };
        view.users(vtable).iter().take(MAX_TRACED).find_map(|&(test, _)| {
            let call = call_of(test, &[b"llvm.type.test", b"llvm.public.type.test"])?;
            view.users(test.into())
                .iter()
                .find(|user| call_of(user.0, &[b"llvm.assume"]).is_some() && precedes(user.0))?;
            let ValueKind::Metadata(class) = call.args.get(1)?.kind() else { return None };
            // A view's body has no metadata operands of its own.
            if let MdOperand::Ref(class) = *view.own_body.md_operand(class) { Some(class) } else { None }
        })
    }

    fn view(&self, id: GlobalId) -> Option<&'a View<'a>> {
        let function = &self.program.functions[self.program.number(id)?];
        // An outline does not show where an object of another class is made.
        function.view.as_deref().filter(|_| function.outline.is_none())
    }

    fn callers(&self, id: GlobalId) -> Option<&[(GlobalId, CallId)]> {
        let (taken, callers) = self.callers.get_or_init(|| {
            let mut calls = Vec::new();
            for function in &self.program.functions {
                for (call, site) in function.view.iter().flat_map(|view| &view.sites).enumerate() {
                    calls.extend(
                        site.callee.map(|callee| (callee.as_u32(), (function.id, CallId::new(call)))),
                    );
                }
            }
            (address_taken(self.program.module), Adjacency::new(self.program.module.globals.len(), &calls))
        });
        (!taken.contains(id.index())).then(|| callers.get(id.index()))
    }

    /// The class of what a pointer points to, if it is always loaded as a pointer to that one class.
    pub fn of_object(&self, function: GlobalId, pointer: Value) -> Option<MdRef> {
        *self.found.borrow_mut().entry((function, pointer)).or_insert_with(|| self.trace(function, pointer))
    }

    /// Whether an instruction may make an object of another class where a pointer points, as placement `new` does.
    fn constructs(&self, view: &View<'_>, inst: InstId, pointer: Value) -> bool {
        let (module, body) = (self.program.module, &*view.body);
        let is_constructor =
            |id| module.name(id).windows(3).any(|part| matches!(part, [b'C', b'1' | b'2', b'E' | b'I']));
        match (body[inst].op, body.call(inst)) {
            (Op::Store(_), _) => {
                Tag::of(module, body, inst).is_some_and(|tag| tag.access == b"vtable pointer")
            }
            (_, Some(call)) => {
                call.args.first() == Some(&pointer) && view.site(call.id).callee.is_some_and(is_constructor)
            }
            _ => false,
        }
    }

    fn trace(&self, function: GlobalId, pointer: Value) -> Option<MdRef> {
        let module = self.program.module;
        let (mut pending, mut seen, mut class) = (vec![(function, pointer)], FxHashSet::default(), None);
        while let Some((function, value)) = pending.pop() {
            if !seen.insert((function, value))
                || module.pools.constant_kind(value) == Some(ConstantKind::Zero)
            {
                continue;
            }
            let view = self.view(function).filter(|_| seen.len() + pending.len() <= MAX_TRACED)?;
            if view.users(value).iter().take(MAX_TRACED).any(|&(user, _)| self.constructs(view, user, value))
            {
                return None;
            }
            // The object comes first, unless a result in memory does.
            let this = Value::arg(parameter_attributes(module, function, 0).has(AttrKind::StructRet).into());
            if let Some(&owner) = self.vtables().owners.get(&function).filter(|_| value == this) {
                (*class.get_or_insert(owner) == owner).then_some(())?;
                continue;
            }
            if let Some(position) = value.as_arg() {
                for &(caller, call) in self.callers(function).filter(|calls| calls.len() <= MAX_TRACED)? {
                    let view = self.view(caller).filter(|view| view.site(call).fits)?;
                    pending.push((caller, view.call(view.site(call)).args[position as usize]));
                }
                continue;
            }
            let inst = value.as_inst()?;
            match view.body[inst].op {
                Op::Phi => pending.extend(view.body.incoming(inst).map(|incoming| (function, incoming.0))),
                Op::Select => {
                    pending.extend(view.body.operands(inst)[1..].iter().map(|&arm| (function, arm)))
                }
                Op::Call(call) | Op::Invoke(call) => {
                    let callee = view
                        .site(call)
                        .callee
                        .filter(|&id| view.site(call).fits && module.has_exact_definition(id))?;
                    let view = self.view(callee)?;
                    pending.extend(view.returns(|_| true).map(|ret| (callee, view.body.operands(ret)[0])));
                }
                Op::Load(_) if self.assumes_types => {
                    let name = Tag::of(module, &view.body, inst)?.access.strip_prefix(b"p1 ")?;
                    let name = MdRef::from(module.pools.intern_symbol(name));
                    (*class.get_or_insert(name) == name).then_some(())?;
                }
                _ => return None,
            }
        }
        class
    }
}

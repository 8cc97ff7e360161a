//! Changes the parameters and results of functions, and every call of them to match.

use attrium_ir::attributes::{Location, MemoryEffects};
use attrium_ir::{
    AttrKind, AttrList, AttrListId, AttrSetId, BlockId, ConstantKind, Flags, FunctionType, GlobalId, InstId,
    MdKind, Module, Op, Pools, Type, TypeId, Value,
};
use rustc_hash::FxHashMap;

use super::attributes::{with_memory, without, without_vector_variants};
use super::{BodyEditor, Editor, debug};

/// How the signature of one function is to change.
///
/// ```
/// # use attrium_library as attrium;
/// use attrium::edit::{Editor, NewSignature};
/// use attrium::ir;
///
/// let mut module = ir::parse("f.ll", "
///     define internal i8 @second(i8 %a, i8 %b) {
///       ret i8 %b
///     }
///     define i8 @f() {
///       %two = call i8 @second(i8 1, i8 2)
///       ret i8 %two
///     }")?;
/// let mut signature = NewSignature::of(module.find_global("second").unwrap());
/// signature.remove_parameter(0);
/// Editor::new(&mut module).change_signatures(&[signature], &());
/// assert!(ir::to_text(&module).contains("call i8 @second(i8 2)"));
/// # Ok::<(), attrium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NewSignature {
    function: GlobalId,
    /// By position: the types that take the place of a parameter.
    replaced: FxHashMap<usize, Vec<TypeId>>,
    removes_result: bool,
}

impl NewSignature {
    /// No change yet to `function`.
    pub fn of(function: GlobalId) -> Self {
        Self { function, replaced: FxHashMap::default(), removes_result: false }
    }

    /// Removes a parameter. What still uses it gets `poison`.
    pub fn remove_parameter(&mut self, position: usize) -> &mut Self {
        self.replace_parameter(position, Vec::new())
    }

    /// Puts parameters of these types in the place of one. An [`Adapter`] converts between them.
    pub fn replace_parameter(&mut self, position: usize, types: Vec<TypeId>) -> &mut Self {
        self.replaced.insert(position, types);
        self
    }

    /// Makes the function return `void`. What still uses the result of a call gets `poison`.
    pub fn remove_result(&mut self) -> &mut Self {
        self.removes_result = true;
        self
    }

    /// Whether it changes nothing.
    pub fn is_unchanged(&self) -> bool {
        self.replaced.is_empty() && !self.removes_result
    }

    fn ty(&self, module: &Module) -> TypeId {
        let old = module.signature(self.function).expect("a function");
        let types =
            |(position, ty)| self.replaced.get(&position).map_or(std::slice::from_ref(ty), Vec::as_slice);
        module.pools.intern_type(Type::Function(FunctionType {
            ret: if self.removes_result { TypeId::VOID } else { old.ret },
            params: old.params.iter().enumerate().flat_map(types).copied().collect(),
            variadic: old.variadic,
        }))
    }

    /// The attributes of the function or of a call. New parameters have none.
    fn attributes(&self, pools: &Pools, old: AttrListId) -> AttrListId {
        let old = pools.attr_list(old);
        // These speak of parameters by position, or of the result.
        let mut function = without(
            pools,
            without_vector_variants(pools, old.function),
            &[AttrKind::AllocSize, AttrKind::AllocKind],
        );
        if self.replaced.values().flatten().any(|&ty| pools.is_pointer(pools.scalar_type(ty))) {
            // Any memory that it used may now be reached through an argument.
            let memory = pools.attr_set(function).memory();
            let reached = MemoryEffects::only(Location::Argument, memory.at(Location::Other));
            function = with_memory(pools, function, memory | reached);
        }
        let ret = if self.removes_result { AttrSetId::EMPTY } else { old.ret };
        let mut list = AttrList { function, ret, ..AttrList::default() };
        for (position, &set) in old.params.iter().enumerate() {
            match self.replaced.get(&position) {
                Some(types) => list.params.extend(types.iter().map(|_| AttrSetId::EMPTY)),
                None => {
                    let returned = self.removes_result.then_some(AttrKind::Returned);
                    // `sret` may stand only first or second.
                    let moved = (list.params.len() > 1).then_some(AttrKind::StructRet);
                    let stale: Vec<AttrKind> = returned.into_iter().chain(moved).collect();
                    list.params.push(without(pools, set, &stale));
                }
            }
        }
        pools.intern_attr_list(list)
    }
}

/// A parameter that is being replaced by others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// Its function.
    pub function: GlobalId,
    /// Its position in the old signature.
    pub position: usize,
}

/// Converts between a parameter and those that replace it. `()` will do if parameters are only removed.
pub trait Adapter: Sync {
    /// Makes the new arguments for `call`, which still has its old ones.
    fn pass(
        &self,
        module: &Module,
        parameter: Parameter,
        caller: &mut BodyEditor,
        call: InstId,
    ) -> Vec<Value>;

    /// Makes the function's body use the `new` arguments in place of the old one.
    fn receive(&self, module: &Module, parameter: Parameter, body: &mut BodyEditor, new: &[Value]);
}

impl Adapter for () {
    fn pass(&self, _: &Module, _: Parameter, _: &mut BodyEditor, _: InstId) -> Vec<Value> {
        panic!("a parameter that is replaced needs an adapter")
    }

    fn receive(&self, _: &Module, _: Parameter, _: &mut BodyEditor, _: &[Value]) {}
}

fn adapt_call(
    module: &Module,
    new: &NewSignature,
    adapter: &impl Adapter,
    body: &mut BodyEditor,
    call: InstId,
) {
    let Some(mut info) = body[call].call else { return };
    let mut arguments = Vec::new();
    for position in 0..info.arg_count as usize {
        let parameter = Parameter { function: new.function, position };
        match new.replaced.get(&position) {
            None => arguments.push(body[call].operands[1 + position]),
            Some(types) if types.is_empty() => {}
            Some(_) => arguments.extend(adapter.pass(module, parameter, body, call)),
        }
    }
    if new.removes_result && body[call].ty != TypeId::VOID {
        body.replace_uses(call, module.pools.intern_constant(body[call].ty, ConstantKind::Poison));
        (body[call].ty, body[call].flags) = (TypeId::VOID, Flags::empty());
        body[call].detach(&[MdKind::RANGE, MdKind::FPMATH, MdKind::NOALIAS_ADDRSPACE]);
    }
    let old_count = std::mem::replace(&mut info.arg_count, arguments.len() as u32) as usize;
    info.function_type = new.ty(module);
    info.attributes = new.attributes(&module.pools, info.attributes);
    body[call].operands.splice(1..=old_count, arguments);
    body[call].call = Some(info);
}

fn adapt_body(module: &Module, new: &NewSignature, adapter: &impl Adapter, body: &mut BodyEditor) {
    let mut arguments = Vec::new();
    for position in 0..body.argument_types().len() {
        let Some(types) = new.replaced.get(&position) else {
            arguments.push(Value::arg(position as u32));
            continue;
        };
        let added: Vec<Value> = types.iter().map(|&ty| body.add_argument(ty)).collect();
        if !added.is_empty() {
            adapter.receive(module, Parameter { function: new.function, position }, body, &added);
        }
        arguments.extend(added);
    }
    body.set_arguments(arguments);
    let blocks: Vec<BlockId> = body.blocks().filter(|_| new.removes_result).collect();
    for block in blocks {
        if let Some(ret) = body.terminator(block).filter(|&last| body[last].op == Op::Ret) {
            body[ret].operands.clear();
        }
    }
}

impl Editor<'_> {
    /// Changes these definitions and all calls of them, in one pass over the module.
    ///
    /// Each function must be used only as the callee of calls with its own signature, and must have no part
    /// in a `musttail` call.
    pub fn change_signatures(&mut self, signatures: &[NewSignature], adapter: &impl Adapter) {
        let changed = signatures.iter().filter(|new| !new.is_unchanged());
        let by_function: FxHashMap<GlobalId, &NewSignature> =
            changed.clone().map(|new| (new.function, new)).collect();
        if by_function.is_empty() {
            return;
        }
        self.edit_bodies(|module, id, body| {
            let change_of = |callee: Value| by_function.get(&callee.as_global()?);
            let calls: Vec<_> =
                body.calls().filter_map(|(inst, call)| Some((inst, change_of(call.callee)?))).collect();
            let own = by_function.get(&id);
            let mut body = (own.is_some() || !calls.is_empty()).then(|| BodyEditor::new(body))?;
            calls.into_iter().for_each(|(call, new)| adapt_call(module, new, adapter, &mut body, call));
            own.into_iter().for_each(|new| adapt_body(module, new, adapter, &mut body));
            Some(body)
        });
        for new in changed {
            let Some(function) = self[new.function].function() else { continue };
            let (ty, attributes) = (new.ty(self), new.attributes(&self.pools, function.attributes));
            self.set_signature(new.function, ty, attributes);
        }
    }

    /// Gives a function another type. Its body and its calls are not changed.
    pub fn set_signature(&mut self, id: GlobalId, ty: TypeId, attributes: AttrListId) {
        let global = &mut self.module.globals[id];
        global.value_type = ty;
        global.function_mut().into_iter().for_each(|function| function.attributes = attributes);
        debug::forbid_calls(&mut self.module.metadata, global);
    }
}

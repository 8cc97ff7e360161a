//! Flows through calls: into bodies, through pointers, and through code that only its attributes describe.

use attrium_ir::attributes::{Location, ModRef};
use attrium_ir::{AttrKind, AttrListId, Body, Call, GlobalId, InstId, Op, TailKind, TypeId, Value};
use attrium_pointers::{Extent, Promises};
use attrium_program::models::{Activities, Flow};

use super::flows::{Builder, HubKey};
use super::graph::{Node, Site};
use super::sources::AnnotationCall;

/// The nodes of an argument: its value, and the memory that it points to.
type Passed = [Node; 2];

impl Builder<'_> {
    pub fn call(&mut self, body: &Body, inst: InstId) {
        let (module, caller, result) = (self.module, self.site.0, self.frame().inst(inst));
        let call = body.call(inst).expect("a call");
        if let Some(AnnotationCall { carrier, annotation }) = AnnotationCall::read(module, body, inst) {
            let (operand, carrier) = (self.node(call.args[0]), self.node(carrier));
            self.copy(operand, result);
            if let member @ Extent::Bytes(_, Some(_)) = self.pointee_extent(body, call.args[0]) {
                self.mark_storage(call.args[0], member, carrier);
                self.stored = Default::default();
            }
            return annotation
                .filter(|_| carrier != Node::PLAIN)
                .into_iter()
                .for_each(|each| self.annotate(carrier, each));
        }
        self.stored = Default::default();
        let direct = call.callee.as_global().filter(|&id| module[id].value_type == call.info.function_type);
        let direct = direct.filter(|&id| module[id].function().is_some());
        let intrinsic = direct.and_then(|id| module.name(id).strip_prefix(b"llvm."));
        if intrinsic.is_some_and(|name| self.intrinsic(name, &call, result)) {
            return;
        }
        for &operand in call.bundle_operands {
            let operand = self.node(operand);
            self.mix(operand, Node::OUTSIDE);
        }
        let is_assembly = module.pools.is_assembly(call.callee);
        if intrinsic.is_some() || is_assembly {
            return self.external(body, &call, direct, result);
        }
        let args = self.passed(body, &call);
        match (direct, self.points_to.targets(caller, call.id)) {
            (Some(callee), _) => {
                self.bind(callee, call.info.function_type, &args, result, Some(self.site));
                if !self.is_transparent(callee) {
                    self.external(body, &call, direct, result);
                }
            }
            (None, Some(targets)) => {
                let (shared, returned) = self.hub((targets, call.info.function_type, args.len()));
                for (&[value, pointee], [shared_value, shared_pointee]) in args.iter().zip(shared) {
                    self.copy(value, shared_value);
                    self.mix(pointee, shared_pointee);
                }
                self.copy(returned, result);
            }
            (None, None) => {
                for [value, pointee] in args {
                    self.mix(value, Node::UNKNOWN_CALLEE);
                    self.mix(pointee, Node::UNKNOWN_CALLEE_POINTEES);
                    self.mix(value, Node::OUTSIDE);
                    self.mix(pointee, Node::OUTSIDE);
                }
                self.mix(Node::OUTSIDE, result);
            }
        }
    }

    /// Whether a call of `callee` runs the body that the module has.
    fn is_transparent(&self, callee: GlobalId) -> bool {
        let pools = &self.module.pools;
        let is_naked = |list| pools.function_attrs(list).has(AttrKind::Naked);
        self.module.has_exact_definition(callee)
            && !attrium_program::outline::is_outline(self.module, callee)
            && self.module[callee]
                .function()
                .is_some_and(|function| function.body.is_some() && !is_naked(function.attributes))
    }

    /// The type of the member whose address a pointer is spelled as.
    fn member_type(&self, body: &Body, pointer: Value) -> Option<TypeId> {
        let module = self.module;
        let (Op::Gep(source), [_, indices @ ..]) = module.operation(Some(body), pointer)? else {
            return None;
        };
        let outer = indices.split_last()?.1;
        module.pools.struct_body(module.gep_element(source, outer).filter(|_| !outer.is_empty())?)?;
        module.gep_element(source, indices)
    }

    /// The bytes that a pointer stands for: a member's own if it is spelled as one, and else all that follow.
    fn pointee_extent(&self, body: &Body, pointer: Value) -> Extent {
        let size = self
            .member_type(body, pointer)
            .and_then(|ty| self.module.layout.store_size(&self.module.pools, ty));
        // A member of no size is the start of an array that runs on.
        Extent::Bytes(0, size.filter(|&size| size > 0))
    }

    /// The same for an argument. A struct inside another is often a header, from which a callee goes to the whole.
    fn passed_extent(&self, body: &Body, pointer: Value) -> Extent {
        match self.member_type(body, pointer).and_then(|ty| self.module.pools.struct_body(ty)) {
            Some(_) => Extent::Object,
            None => self.pointee_extent(body, pointer),
        }
    }

    fn passed(&mut self, body: &Body, call: &Call<'_>) -> Vec<Passed> {
        let (module, pools) = (self.module, &self.module.pools);
        let mut args = Vec::with_capacity(call.args.len());
        for (position, &arg) in call.args.iter().enumerate() {
            let (mut value, mut pointee) = (self.node(arg), Node::PLAIN);
            if pools.is_pointer(module.type_of(body, arg)) {
                pointee = self.graph.add_node();
                let extent = self.passed_extent(body, arg);
                self.read_places(arg, extent, pointee);
                self.read_beyond(arg, extent, pointee);
            }
            // The callee sees a copy, and a variadic one finds it among its arguments.
            if pools.param_attrs(call.info.attributes, position).has(AttrKind::ByVal) {
                let original = std::mem::replace(&mut value, self.graph.add_node());
                self.mix(original, value);
                if pools
                    .function_type(call.info.function_type)
                    .is_some_and(|signature| position >= signature.params.len())
                {
                    self.mix(pointee, value);
                }
            }
            args.push([value, pointee]);
        }
        if call.info.tail == TailKind::MustTail
            && module.signature(self.site.0).is_some_and(|own| own.variadic)
        {
            args.push([self.frame().arg(u32::MAX), self.frame().pointee(u32::MAX)]);
        }
        args
    }

    /// With another signature than the callee's, any argument may arrive as any other.
    fn bind(
        &mut self,
        callee: GlobalId,
        signature: TypeId,
        args: &[Passed],
        result: Node,
        site: Option<Site>,
    ) {
        let (frame, fits) = (self.graph.frame(callee), self.module[callee].value_type == signature);
        if fits {
            for (&[value, pointee], position) in args.iter().zip(0..) {
                self.flow(value, frame.arg(position), true, site);
                self.flow(pointee, frame.pointee(position), false, site);
            }
        } else {
            let all = self.graph.add_node();
            args.as_flattened().iter().for_each(|&arg| self.flow(arg, all, false, site));
            (0..=frame.params).for_each(|position| self.flow(all, frame.arg(position), true, site));
        }
        let is_transparent = self.is_transparent(callee);
        self.flow(frame.result(), result, fits && is_transparent, site);
        if is_transparent && !fits {
            self.flow(Node::PLAIN, result, true, site);
        }
    }

    fn hub(&mut self, key: HubKey) -> (Vec<Passed>, Node) {
        if let Some(known) = self.hubs.get(&key) {
            return known.clone();
        }
        let args: Vec<Passed> = (0..key.2).map(|_| [self.graph.add_node(), self.graph.add_node()]).collect();
        let (result, targets) = (self.graph.add_node(), self.points_to.target_set(key.0));
        targets.iter().for_each(|&target| self.bind(target, key.1, &args, result, None));
        if !targets.iter().all(|&target| self.is_transparent(target)) {
            args.as_flattened().iter().for_each(|&arg| self.flow(arg, Node::OUTSIDE, false, None));
            self.flow(Node::OUTSIDE, result, true, None);
        }
        self.hubs.insert(key, (args.clone(), result));
        (args, result)
    }

    /// Handles an intrinsic whose attributes say too little, or returns false.
    fn intrinsic(&mut self, name: &[u8], call: &Call<'_>, result: Node) -> bool {
        let mut words = name.split(|&byte| byte == b'.');
        let length = |length| self.module.pools.as_unsigned(length);
        match ((words.next().unwrap_or_default(), words.next().unwrap_or_default()), call.args) {
            (
                (b"assume" | b"lifetime" | b"dbg" | b"prefetch" | b"invariant" | b"sideeffect" | b"fake", _),
                _,
            )
            | (
                (b"va_end" | b"stacksave" | b"stackrestore" | b"objectsize", _)
                | (b"experimental", b"noalias"),
                _,
            ) => {}
            ((b"expect" | b"launder" | b"strip" | b"threadlocal" | b"ssa", _), &[first, ..]) => {
                let first = self.node(first);
                self.copy(first, result);
            }
            ((b"memcpy" | b"memmove", _), &[to, from, bytes, _]) => self.copy_memory(to, from, length(bytes)),
            ((b"va_copy", _), &[to, from]) => self.copy_memory(to, from, None),
            ((b"memset", _), &[to, byte, bytes, _]) => {
                let (extent, byte) = (Extent::Bytes(0, length(bytes)), self.node(byte));
                self.write(to, extent, byte);
            }
            // The list holds the addresses of the arguments, so what is read through it carries what it does.
            ((b"va_start", _), &[list]) => {
                self.write(list, Extent::Bytes(0, None), self.frame().arg(u32::MAX))
            }
            _ => return false,
        }
        true
    }

    /// All that the callee is given or may read can end up in its result, and in all that it may write.
    fn external(&mut self, body: &Body, call: &Call<'_>, callee: Option<GlobalId>, result: Node) {
        let (module, pools, caller) = (self.module, &self.module.pools, self.site.0);
        let declared =
            callee.and_then(|id| module[id].function()).map_or(AttrListId::EMPTY, |f| f.attributes);
        let modelled = callee.map_or(AttrListId::EMPTY, |id| self.library.attributes_at(caller, call, id));
        let promises = Promises { pools, lists: [call.info.attributes, declared, modelled] };
        let flows = callee.map_or(&[][..], |id| self.library.flows_at(caller, call, id));
        let returned =
            (0..call.args.len()).find(|&position| promises.param_has(position, AttrKind::Returned));
        let same = returned.map_or(Node::PLAIN, |position| self.node(call.args[position]));
        self.copy(same, result);

        let activities = callee.and_then(|id| self.library.activities(id)).unwrap_or_default();
        match *flows {
            [Flow::Copies { to, from, length }] if returned.is_some() => {
                let [to, from, length] = [to, from, length].map(|position| call.args[position as usize]);
                return self.copy_memory(to, from, pools.as_unsigned(length));
            }
            // An allocator keeps no data of its own. What `realloc` keeps stays in the old object.
            [Flow::ReturnsNew { .. }] => return,
            [Flow::Reallocates(old)] => {
                let old = self.node(call.args[old as usize]);
                return self.mix(old, result);
            }
            [Flow::Inspects(_)] if activities - Activities::LOCK == Activities::FREE => return,
            _ => {}
        }

        let inside = self.graph.add_node();
        for (position, &arg) in call.args.iter().enumerate() {
            let value = self.node(arg);
            self.mix(value, inside);
            if pools.is_pointer(pools.scalar_type(module.type_of(body, arg))) {
                let access = promises.access(position);
                if access.contains(ModRef::READ) {
                    self.read_places(arg, Extent::Object, inside);
                }
                if access.contains(ModRef::WRITE) {
                    self.write_places(arg, Extent::Object, inside);
                }
            }
        }
        let elsewhere = promises
            .memory()
            .with(Location::Argument, ModRef::empty())
            .with(Location::Errno, ModRef::empty());
        if elsewhere.anywhere().contains(ModRef::READ) {
            self.mix(Node::OUTSIDE, inside);
        }
        if elsewhere.anywhere().contains(ModRef::WRITE) {
            self.mix(inside, Node::OUTSIDE);
        }
        if returned.is_none() {
            self.mix(inside, result);
        }
        for callback in self.points_to.callbacks(caller, call.id) {
            for &target in self.points_to.target_set(callback.targets) {
                let frame = self.graph.frame(target);
                for position in 0..=frame.params {
                    let given = callback.args.get(position as usize).copied().flatten();
                    let from = given.map_or(inside, |given| self.node(call.args[given as usize]));
                    self.copy(from, frame.arg(position));
                    self.mix(inside, frame.pointee(position));
                }
                self.mix(frame.result(), inside);
            }
        }
    }
}

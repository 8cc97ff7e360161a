//! Variables, aliases, ifuncs and the headers of functions.

use attrium_ir::{
    AttrList, DllStorage, Function, Global, GlobalKind, Linkage, Sanitizer, Symbol, ThreadLocal, TypeId,
    UnnamedAddr, Value, Variable, Visibility,
};

use super::Parser;
use super::attributes::Place;
use super::cursor::{Result, ensure, fault};
use super::types::Types;
use crate::limits::MAX_ENTITIES;
use crate::text::SANITIZER_WORDS;

impl Parser<'_, '_> {
    /// A global with the properties that come first in every kind, and whether a linkage was written.
    fn linkage_and_visibility(&mut self) -> (Global, bool) {
        let mut global =
            Global::new(Symbol::EMPTY, TypeId::PTR, TypeId::VOID, GlobalKind::Variable(Variable::default()));
        let linkage = self.eat_keyword(Linkage::from_keyword);
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.visibility = self.eat_keyword(Visibility::from_keyword).unwrap_or(Visibility::Default);
        global.dll_storage = self.eat_keyword(DllStorage::from_keyword).unwrap_or(DllStorage::Default);
        global.dso_local |= crate::text::is_implicitly_local(&global);
        (global, linkage.is_some())
    }

    fn unnamed_addr(&mut self) -> UnnamedAddr {
        self.eat_keyword(UnnamedAddr::from_keyword).unwrap_or(UnnamedAddr::None)
    }

    /// Reads a section, partition, comdat or alignment, if one comes next.
    fn placement(&mut self, global: &mut Global) -> Result<bool> {
        let start = self.at;
        if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("section") {
            global.section = self.symbol()?;
        } else if self.eat_word("partition") {
            global.partition = self.symbol()?;
        } else if self.eat_word("comdat") {
            let mut name = global.name;
            if self.eat(b'(') {
                name = self.pools.intern_symbol(self.name(b'$')?.text());
                self.expect(b')')?;
            }
            global.comdat = self.scope.comdats.get(&name).copied();
            if global.comdat.is_none() {
                self.undefined(
                    start,
                    format_args!("the comdat '${}'", super::cursor::excerpt(self.pools.bytes(name))),
                );
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// `@name = ...`
    pub fn data(&mut self) -> Result<Global> {
        let name = self.name(b'@')?;
        self.expect(b'=')?;
        let (mut global, has_linkage) = self.linkage_and_visibility();
        global.name = self.pools.intern_symbol(name.text());
        if self.eat_word("thread_local") {
            global.thread_local = ThreadLocal::GeneralDynamic;
            if self.eat(b'(') {
                global.thread_local =
                    self.keyword(ThreadLocal::from_keyword, "a model, such as 'localexec'")?;
                self.expect(b')')?;
            }
        }
        global.unnamed_addr = self.unnamed_addr();
        let start = self.at;
        if self.eat_word("alias") {
            global.kind = GlobalKind::Alias(self.indirect_target(&mut global)?);
            ensure(global.attachments.is_empty(), start, "an alias cannot have metadata")?;
        } else if self.eat_word("ifunc") {
            global.kind = GlobalKind::IFunc(self.indirect_target(&mut global)?);
        } else {
            let is_declaration =
                has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            global.kind = GlobalKind::Variable(self.variable(&mut global, is_declaration)?);
        }
        Ok(global)
    }

    fn indirect_target(&mut self, global: &mut Global) -> Result<Value> {
        global.value_type = self.ty()?;
        self.expect(b',')?;
        let start = self.at;
        let untyped = matches!(self.word(), b"bitcast" | b"getelementptr" | b"addrspacecast" | b"inttoptr");
        let (ty, target) = if untyped { self.expression()? } else { self.typed_constant()? };
        ensure(self.pools.is_pointer(ty), start, "expected a pointer")?;
        global.ty = ty;
        while self.eat(b',') {
            if self.peek() == b'!' {
                global.attachments.push(self.attachment()?);
            } else {
                self.expect_word("partition")?;
                global.partition = self.symbol()?;
            }
        }
        Ok(target)
    }

    fn variable(&mut self, global: &mut Global, is_declaration: bool) -> Result<Variable> {
        let space = self.address_space()?.unwrap_or(0);
        global.ty = self.pointer_type(space);
        let mut variable = Variable {
            externally_initialized: self.eat_word("externally_initialized"),
            ..Variable::default()
        };
        variable.constant = self.eat_word("constant");
        if !variable.constant && !self.eat_word("global") {
            return Err(self.expected("'global', 'constant', 'alias' or 'ifunc'"));
        }
        let (start, ty) = (self.at, self.ty()?);
        let valid = !matches!(ty, TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN)
            && self.pools.function_type(ty).is_none();
        ensure(valid, start, "a variable cannot have this type")?;
        global.value_type = ty;
        variable.initializer = (!is_declaration).then(|| self.constant(ty)).transpose()?;
        while self.eat(b',') {
            if self.peek() == b'!' {
                global.attachments.push(self.attachment()?);
            } else if self.eat_word("code_model") {
                let (start, model) = (self.at, self.string()?);
                let known = matches!(&*model, b"tiny" | b"small" | b"kernel" | b"medium" | b"large");
                ensure(known, start, "expected a code model, such as \"small\"")?;
                variable.code_model = self.pools.intern_symbol(model);
            } else if !self.placement(global)? {
                let flag = |word: &str| -> Option<Sanitizer> {
                    Some(SANITIZER_WORDS.iter().find(|known| known.0 == word)?.1)
                };
                variable.sanitizer |= self.keyword(flag, "a property of a variable, such as 'align'")?;
            }
        }
        if matches!(self.peek(), b'#' | b'"') {
            variable.attributes = self.function_attributes(Place::Function)?.set;
        }
        Ok(variable)
    }

    /// `define ...` or `declare ...`
    pub fn function(&mut self) -> Result<Global> {
        let is_definition = self.at_word("define");
        self.skip_token();
        let mut attachments = Vec::new();
        while !is_definition && self.peek() == b'!' {
            attachments.push(self.attachment()?);
        }
        let (start, (mut global, _)) = (self.at, self.linkage_and_visibility());
        let valid = match global.linkage {
            Linkage::External => true,
            Linkage::ExternWeak => !is_definition,
            Linkage::Appending | Linkage::Common => false,
            _ => is_definition,
        };
        if !valid {
            let what = if is_definition { "definition" } else { "declaration" };
            return Err(fault(
                start,
                format_args!("a function {what} cannot be '{}'", global.linkage.keyword()),
            ));
        }
        let mut function = Function { calling_conv: self.calling_convention()?, ..Function::default() };
        let mut attributes = AttrList { ret: self.value_attributes(Place::Result)?, ..AttrList::default() };
        let start = self.at;
        self.return_type = self.result_type()?;
        self.check_result_type(self.return_type, start)?;
        global.name = self.pools.intern_symbol(self.name(b'@')?.text());
        global.value_type = self.parameters(&mut attributes)?;
        global.unnamed_addr = self.unnamed_addr();
        let space = self.address_space()?.unwrap_or(self.scope.module.layout.program_address_space);
        global.ty = self.pointer_type(space);
        let own = self.function_attributes(Place::Function)?;
        (attributes.function, global.align) = (own.set, own.align);
        function.attributes = self.intern_attribute_list(attributes);
        while self.placement(&mut global)? {}
        if self.eat_word("prefalign") {
            self.needs_llvm_23();
            self.expect(b'(')?;
            function.preferred_align = Some(self.alignment()?);
            self.expect(b')')?;
        }
        if self.eat_word("gc") {
            function.gc = self.symbol()?;
        }
        let Function { prefix, prologue, personality, .. } = &mut function;
        for (word, operand) in [("prefix", prefix), ("prologue", prologue), ("personality", personality)] {
            if self.eat_word(word) {
                *operand = Some(self.typed_constant()?.1);
            }
        }
        if is_definition {
            while self.peek() == b'!' {
                attachments.push(self.attachment()?);
            }
            function.body = Some(Box::new(self.body()?));
        }
        Ok(Global { attachments, kind: GlobalKind::Function(function), ..global })
    }

    /// Reads `(...)`, starts a body with these arguments, and returns the function's type.
    fn parameters(&mut self, attributes: &mut AttrList) -> Result<TypeId> {
        let (mut types, mut names, mut variadic) = (Types::new(), Vec::new(), false);
        self.expect(b'(')?;
        self.list(b')', |parser| {
            ensure(!variadic, parser.at, "nothing can follow '...'")?;
            ensure(types.len() < MAX_ENTITIES, parser.at, "the function has too many parameters")?;
            variadic = parser.eat_word("...");
            if !variadic {
                types.push(parser.parameter_type()?);
                attributes.params.push(parser.value_attributes(Place::Parameter)?);
                names.push((parser.at, (parser.peek() == b'%').then(|| parser.name(b'%')).transpose()?));
            }
            Ok(())
        })?;
        self.is_variadic = variadic;
        self.builder.start(&types);
        self.locals.start(self.cursor.rest().len());
        for (position, (start, name)) in names.into_iter().enumerate() {
            self.define(name, Value::arg(position as u32), types[position], start)?;
        }
        Ok(self.function_type(self.return_type, &types, variadic))
    }
}

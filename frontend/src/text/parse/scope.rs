//! What every item may refer to: the names of the module, its settings, types and attribute groups.
//!
//! These are few, and are read first, on one thread.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use attrium_ir::{
    BlockId, Comdat, ComdatId, ComdatKind, DataLayout, EntityRef, GlobalId, MdId, Module, Pools, Symbol,
    TypeId,
};
use rustc_hash::FxHashMap;

use super::Parser;
use super::attributes::FunctionAttributes;
use super::cursor::{Cursor, Name, Result, ensure, fault};
use super::outline::{Item, ItemKind, Outline};
use crate::limits::{MAX_ENTITIES, MAX_TYPE_DEPTH, MAX_TYPE_EXPANSION};

#[derive(Default)]
pub struct NamedType {
    /// Set from the start for a struct, and at its definition for another name of some other type.
    pub ty: OnceLock<TypeId>,
    pub depth: usize,
}

pub type Labels<'a> = FxHashMap<Name<'a>, BlockId>;

pub struct Scope<'a> {
    pub source: &'a [u8],
    pub outline: Outline<'a>,
    /// The module so far: it has no globals and no metadata.
    pub module: Module,
    pub types: FxHashMap<Name<'a>, NamedType>,
    pub comdats: FxHashMap<Symbol, ComdatId>,
    pub groups: FxHashMap<u32, FunctionAttributes>,
    pub globals: FxHashMap<Name<'a>, GlobalId>,
    /// The position of each global among the items, and its labels once a `blockaddress` needs them.
    pub global_items: Vec<(usize, OnceLock<Result<Box<Labels<'a>>>>)>,
    /// The intrinsics that are called without a declaration, by name and signature.
    pub implicit: FxHashMap<(Symbol, TypeId), GlobalId>,
    /// Whether anything so far needs LLVM 23.
    pub needs_llvm_23: AtomicBool,
    /// `None` if the nodes are numbered from zero in order, as LLVM prints them.
    nodes: Option<FxHashMap<u32, MdId>>,
}

impl<'a> Scope<'a> {
    pub fn new(file: &str, source: &'a [u8], outline: Outline<'a>) -> Result<Self> {
        let mut scope = Self {
            source,
            outline,
            module: Module::default(),
            types: FxHashMap::default(),
            comdats: FxHashMap::default(),
            groups: FxHashMap::default(),
            globals: FxHashMap::default(),
            global_items: Vec::new(),
            implicit: FxHashMap::default(),
            needs_llvm_23: AtomicBool::new(false),
            nodes: None,
        };
        scope.module.source_filename = scope.module.pools.intern_symbol(file);
        scope.number_globals()?;
        scope.number_nodes()?;
        for index in 0..scope.outline.items.len() {
            let item = &scope.outline.items[index];
            match item.kind {
                ItemKind::Setting => scope.setting(item.cursor(source))?,
                ItemKind::Comdat => scope.comdat(item.cursor(source))?,
                ItemKind::Type => scope.declare_type(item.cursor(source))?,
                _ => {}
            }
        }
        scope.define_types()?;
        scope.define_groups()?;
        Ok(scope)
    }

    #[inline]
    pub fn node(&self, number: u32) -> Option<MdId> {
        match &self.nodes {
            None => Some(number as usize).filter(|&index| index < self.node_count()).map(MdId::new),
            Some(nodes) => nodes.get(&number).copied(),
        }
    }

    /// How many numbered nodes there are.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.outline.node_numbers.len()
    }

    fn items(&self, kind: ItemKind) -> impl Iterator<Item = &Item<'a>> {
        self.outline.items.iter().filter(move |item| item.kind == kind)
    }

    fn number_globals(&mut self) -> Result<()> {
        let count = self.outline.items.iter().filter(|item| item.is_global()).count();
        ensure(count <= MAX_ENTITIES, 0, "the module has too many globals")?;
        self.globals.reserve(count);
        self.global_items.reserve(count);
        let mut next_number = 0;
        for (index, item) in self.outline.items.iter().enumerate().filter(|entry| entry.1.is_global()) {
            let id = GlobalId::new(self.global_items.len());
            self.global_items.push((index, OnceLock::new()));
            let name = match &item.name {
                None => continue,
                Some(Name::Text(text)) if text.is_empty() => Name::Number(next_number),
                Some(name) => name.clone(),
            };
            if let Name::Number(number) = name {
                next_number = number.saturating_add(1);
            }
            match self.globals.entry(name) {
                Entry::Vacant(entry) => entry.insert(id),
                Entry::Occupied(entry) => {
                    return Err(fault(item.start, format_args!("'@{}' is defined twice", entry.key())));
                }
            };
        }
        Ok(())
    }

    /// A number that is defined twice keeps its first node; the second is reported when it is parsed.
    fn number_nodes(&mut self) -> Result<()> {
        let numbers = &self.outline.node_numbers;
        ensure(numbers.len() <= MAX_ENTITIES, 0, "the module has too many metadata nodes")?;
        if numbers.iter().zip(0..).any(|(&number, position)| number != position) {
            let nodes =
                numbers.iter().enumerate().rev().map(|(position, &number)| (number, MdId::new(position)));
            self.nodes = Some(nodes.collect());
        }
        Ok(())
    }

    fn setting(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let module = &mut self.module;
        cursor.eat_word("target");
        let key = cursor.word();
        cursor.skip_token();
        if cursor.eat_word("asm") {
            return self.assembly(cursor);
        }
        cursor.expect(b'=')?;
        let (start, text) = (cursor.at, cursor.string()?);
        match key {
            b"source_filename" => module.source_filename = module.pools.intern_symbol(text),
            b"triple" => {
                if module.layout.text().is_empty() {
                    module.layout = DataLayout::assumed_for(&text);
                }
                module.triple = module.pools.intern_symbol(text);
            }
            _ => {
                module.layout = DataLayout::parse(&String::from_utf8_lossy(&text))
                    .map_err(|error| fault(start, error))?;
            }
        }
        cursor.end_item()
    }

    /// What follows `module asm`.
    fn assembly(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let mut properties = Vec::new();
        if cursor.eat(b'(') {
            while properties.is_empty() || cursor.eat(b',') {
                let key = cursor.word();
                ensure(crate::text::is_word(key), cursor.at, "expected a property, such as 'target_cpu:'")?;
                cursor.advance(key.len());
                cursor.expect(b':')?;
                properties.push((key.into(), cursor.string()?.into()));
            }
            cursor.expect(b')')?;
            *self.needs_llvm_23.get_mut() = true;
        }
        let mut lines = cursor.string()?.into_owned();
        while cursor.peek() == b'"' {
            lines.extend((!lines.ends_with(b"\n")).then_some(b'\n'));
            lines.extend_from_slice(&cursor.string()?);
        }
        self.module.append_asm(&lines, properties);
        cursor.end_item()
    }

    fn comdat(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let (start, text) = (cursor.at, cursor.name(b'$')?);
        ensure(matches!(text, Name::Text(_)), start, "a comdat needs a name")?;
        cursor.expect(b'=')?;
        cursor.expect_word("comdat")?;
        let kind = cursor.keyword(ComdatKind::from_keyword, "a selection kind, such as 'any'")?;
        let name = self.module.pools.intern_symbol(text.text());
        if self.comdats.insert(name, self.module.comdats.push(Comdat { name, kind })).is_some() {
            return Err(fault(start, format_args!("'${text}' is defined twice")));
        }
        cursor.end_item()
    }

    fn declare_type(&mut self, mut cursor: Cursor<'a>) -> Result<()> {
        let (start, name) = (cursor.at, cursor.type_header()?);
        let pools = &self.module.pools;
        let named = NamedType::default();
        cursor.eat(b'<');
        if cursor.peek() == b'{' || cursor.at_word("opaque") {
            named.ty.get_or_init(|| pools.new_named_struct(pools.intern_symbol(name.text())));
        }
        match self.types.insert(name.clone(), named) {
            None => Ok(()),
            Some(_) => Err(fault(start, format_args!("the type '%{name}' is defined twice"))),
        }
    }

    fn define_types(&mut self) -> Result<()> {
        let mut parser = Parser::new(self);
        let mut defined = Vec::new();
        for item in self.items(ItemKind::Type) {
            parser.cursor = item.cursor(self.source);
            let name = parser.type_header()?;
            let named = &self.types[&name];
            if let Some(&ty) = named.ty.get() {
                if !parser.eat_word("opaque") {
                    self.module.pools.set_struct_body(ty, parser.struct_body()?);
                }
            } else {
                let ty = parser.ty()?;
                named.ty.get_or_init(|| ty);
            }
            parser.cursor.end_item()?;
            defined.push((item.start, item.end, name));
        }
        drop(parser);
        let mut depths = vec![Depth::Unknown; self.module.pools.type_count()];
        for (start, end, name) in defined {
            if let Some(NamedType { ty, depth }) = self.types.get_mut(&name)
                && let Some(&ty) = ty.get()
            {
                *depth = type_depth(&self.module.pools, ty, MAX_TYPE_DEPTH, &mut depths)
                    .map_err(|problem| fault(start, format_args!("the type '%{name}' {problem}")))?;
                // Another name for a type is replaced wherever it is used, so a chain of them can double at each step.
                let expanded = crate::text::spell_type(&self.module.pools, ty).len();
                ensure(
                    expanded <= 3 * (end - start) + MAX_TYPE_EXPANSION,
                    start,
                    "this type is too long once the names in it are replaced",
                )?;
            }
        }
        Ok(())
    }

    fn define_groups(&mut self) -> Result<()> {
        let mut parser = Parser::new(self);
        let mut groups = FxHashMap::<u32, FunctionAttributes>::default();
        for item in self.items(ItemKind::AttributeGroup) {
            parser.cursor = item.cursor(self.source);
            parser.expect_word("attributes")?;
            let number = parser.numbered()?;
            parser.expect(b'=')?;
            parser.expect(b'{')?;
            groups.insert(number, parser.attribute_group()?);
            parser.expect(b'}')?;
            parser.cursor.end_item()?;
        }
        drop(parser);
        self.groups = groups;
        Ok(())
    }
}

impl<'a> Cursor<'a> {
    /// `%name = type`
    fn type_header(&mut self) -> Result<Name<'a>> {
        let name = self.name(b'%')?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        Ok(name)
    }

    /// Checks that nothing is left of an item but orders of use lists, which mean nothing here.
    pub fn end_item(&mut self) -> Result<()> {
        while self.skip_use_list_order()? {}
        if self.at_end() { Ok(()) } else { Err(self.expected("a definition or declaration")) }
    }

    /// Steps over a `uselistorder` directive, which ends in `, { number, ... }`.
    pub fn skip_use_list_order(&mut self) -> Result<bool> {
        if !self.eat_word("uselistorder") && !self.eat_word("uselistorder_bb") {
            return Ok(false);
        }
        while !(self.eat(b'{') && self.peek().is_ascii_digit()) {
            if self.at_end() {
                return Err(self.expected("the order of the uses"));
            }
            self.skip_token();
        }
        while self.u32().map(|_| self.eat(b','))? {}
        self.expect(b'}').map(|()| true)
    }
}

#[derive(Clone, Copy)]
enum Depth {
    Unknown,
    Measuring,
    Known(usize),
}

/// How deep `ty` nests, or what is wrong with it if that is more than `limit`.
fn type_depth(
    pools: &Pools,
    ty: TypeId,
    limit: usize,
    depths: &mut [Depth],
) -> std::result::Result<usize, String> {
    match depths[ty.index()] {
        Depth::Known(depth) if depth <= limit => return Ok(depth),
        Depth::Unknown if limit > 0 => depths[ty.index()] = Depth::Measuring,
        Depth::Measuring => return Err("holds a struct that contains itself".into()),
        _ => return Err(format!("nests deeper than {MAX_TYPE_DEPTH} levels")),
    }
    let mut deepest = 0;
    for part in pools.type_parts(ty) {
        deepest = deepest.max(type_depth(pools, part, limit - 1, depths)?);
    }
    depths[ty.index()] = Depth::Known(deepest + 1);
    Ok(deepest + 1)
}

//! Turns the lines of one outline into a function of the IR.
//!
//! Its first block has what it does with pointers, and then goes to any one of its calls. So no analysis can take one
//! call to follow another. A `freeze` stands for any value at all.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::words::{Line, Marks, Result, name_of, quote, split, symbol, unquote};
use crate::outline::{INTRINSICS, MARKS, TEXT};

/// The intrinsics that outlines are made of.
const OPERATIONS: [&str; 14] = [
    "variable",
    "assign",
    "shift",
    "object",
    "variadic",
    "read",
    "write",
    "read-bytes",
    "write-bytes",
    "clobber",
    "escape",
    "lend",
    "subtract",
    "note",
];

/// It stands for an offset without a bound.
const FAR: i32 = 1 << 30;

pub(super) fn declarations() -> String {
    let declare = |name| {
        format!(
            "declare ptr @{INTRINSICS}{name}(...) nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)\n"
        )
    };
    OPERATIONS.map(declare).concat()
}

/// The numbered metadata of a module.
#[derive(Default)]
pub(super) struct Metadata {
    text: String,
    count: usize,
    numbers: FxHashMap<String, usize>,
    unit: Option<String>,
}

impl Metadata {
    /// A reference to a node. Equal ones share it.
    pub fn node(&mut self, text: String) -> String {
        let is_distinct = text.starts_with("distinct");
        if let Some(number) = self.numbers.get(&text) {
            return format!("!{number}");
        }
        _ = writeln!(self.text, "!{} = {text}", self.count);
        self.numbers.extend((!is_distinct).then_some((text, self.count)));
        self.count += 1;
        format!("!{}", self.count - 1)
    }

    fn file(&mut self, name: &[u8]) -> String {
        self.node(format!("!DIFile(filename: {}, directory: \"\")", quote(name)))
    }

    /// `marks` have the names that it has besides its symbol.
    fn subprogram(&mut self, linkage_name: &[u8], marks: &Marks<'_>, file: &[u8], line: u32) -> String {
        let file = self.file(file);
        let unit = self.unit.clone().unwrap_or_else(|| {
            self.node(format!(
                "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)"
            ))
        });
        self.unit = Some(unit.clone());
        let namespace = marks
            .string("in")
            .map(|path| self.node(format!("!DINamespace(name: {}, scope: null)", quote(path))));
        let (name, linkage_name) =
            (quote(marks.string("named").unwrap_or(linkage_name)), quote(linkage_name));
        let (scope, optimised) =
            (namespace.as_ref().unwrap_or(&file), marks.when("optimised", " | DISPFlagOptimized"));
        let ty = self.node("!DISubroutineType(types: !{})".into());
        self.node(format!(
            "distinct !DISubprogram(name: {name}, linkageName: {linkage_name}, scope: {scope}, file: {file}, line: {line}, \
             type: {ty}, spFlags: DISPFlagDefinition{optimised}, unit: {unit})"
        ))
    }

    pub fn finish(mut self) -> String {
        let Some(unit) = self.unit.clone() else { return self.text };
        let version = self.node("!{i32 2, !\"Debug Info Version\", i32 3}".into());
        format!("{}!llvm.dbg.cu = !{{{unit}}}\n!llvm.module.flags = !{{{version}}}\n", self.text)
    }
}

pub(super) struct Signature {
    pub name: Box<[u8]>,
    result: String,
    /// Each type, and the parameter's name if it is used.
    params: Vec<(String, Option<String>)>,
    is_variadic: bool,
}

impl Signature {
    pub fn read(line: &mut Line<'_>) -> Result<Self> {
        let mut signature =
            Self { result: line.ty()?, name: line.symbol()?, params: Vec::new(), is_variadic: false };
        line.list(|line| {
            signature.is_variadic = line.eat("...");
            if !signature.is_variadic {
                let ty = line.ty()?;
                let name = line.peek().starts_with('%').then(|| line.word()).transpose()?;
                signature.params.push((ty, name.map(String::from)));
            }
            Ok(())
        })?;
        Ok(signature)
    }

    fn parameters(&self) -> String {
        let fixed = self.params.iter().enumerate().map(|(index, (ty, _))| format!("{ty} %p{index}"));
        fixed.chain(self.is_variadic.then(|| "...".into())).collect::<Vec<_>>().join(", ")
    }

    pub fn declaration(&self, linkage: &str, attributes: &str) -> String {
        format!(
            "declare {linkage} {} {}({}) {attributes}",
            self.result,
            symbol(&self.name),
            self.parameters()
        )
    }
}

/// How a function's definition starts.
pub(super) struct Head<'h> {
    pub linkage: &'h str,
    pub name: String,
    pub signature: Signature,
    pub marks: &'h str,
    pub is_settled: bool,
}

/// `+OFFSET`, or `+FIRST..LAST/STRIDE/PHASE`, as four arguments.
fn span(text: &str) -> Option<String> {
    let text = if text.is_empty() { "0" } else { text.strip_prefix('+')? };
    let number = |text: &str, open| if text.is_empty() { open } else { text.parse::<i32>().ok() };
    let numbers = match text.split_once("..") {
        None => [number(text, None)?, number(text, None)?, 0, number(text, None)?],
        Some((first, rest)) => match rest.split('/').collect::<Vec<_>>()[..] {
            [last, stride, phase] => [
                number(first, Some(-FAR))?,
                number(last, Some(FAR))?,
                number(stride, None)?,
                number(phase, None)?,
            ],
            _ => return None,
        },
    };
    Some(numbers.map(|number| format!("i32 {number}")).join(", "))
}

/// `LINE` or `"FILE":LINE`
fn place(word: &str) -> Option<(Option<Vec<u8>>, u32)> {
    match split(word, |c| c == ':') {
        (line, "") => Some((None, line.parse().ok()?)),
        (file, line) => Some((Some(unquote(file)?), line[1..].parse().ok()?)),
    }
}

struct Body<'b> {
    head: &'b Head<'b>,
    metadata: &'b mut Metadata,
    /// The subprogram of the function, and then of those that are inlined into it. Empty without debug info.
    scopes: Vec<String>,
    /// What follows an instruction that has no place of its own.
    here: String,
    /// The type and the value of each `%N`.
    values: FxHashMap<String, (String, String)>,
    unknowns: FxHashMap<String, String>,
    entry: String,
    blocks: String,
    live_blocks: Vec<usize>,
    count: usize,
}

impl Body<'_> {
    /// Adds an instruction to the first block, and returns its result.
    fn add(&mut self, instruction: String) -> String {
        self.count += 1;
        _ = writeln!(self.entry, "  %v{} = {instruction}", self.count);
        format!("%v{}", self.count)
    }

    fn operation(&mut self, name: &str, arguments: &str) -> String {
        self.add(format!("call ptr (...) @{INTRINSICS}{name}({arguments}){}", self.here))
    }

    fn unknown(&mut self, ty: &str) -> String {
        let value = self.unknowns.get(ty).cloned().unwrap_or_else(|| self.add(format!("freeze {ty} poison")));
        self.unknowns.insert(ty.into(), value.clone());
        value
    }

    /// The type and the value of a word without its offsets.
    fn base(&mut self, word: &str) -> Option<(String, String)> {
        let value = match word {
            "?" => self.unknown("ptr"),
            "null" => word.into(),
            "small" => "inttoptr (i64 1 to ptr)".into(),
            _ if word.starts_with('%') => return self.values.get(word).cloned(),
            _ => symbol(&name_of(word)?),
        };
        Some(("ptr".into(), value))
    }

    fn shifted(&mut self, word: &str) -> Option<(String, String)> {
        let (base, offsets) = split(word, |c| c == '+');
        let (ty, value) = self.base(base)?;
        match offsets {
            "" => Some((ty, value)),
            _ => Some(("ptr".into(), self.operation("shift", &format!("{ty} {value}, {}", span(offsets)?)))),
        }
    }

    /// A pointer, after whatever type it has.
    fn pointer(&mut self, line: &mut Line<'_>) -> Result<String> {
        line.take("a pointer", |word| self.shifted(word).map(|(ty, value)| format!("{ty} {value}")))
    }

    /// An operand of this type.
    fn operand(&mut self, line: &mut Line<'_>, wanted: &str) -> Result<String> {
        line.take("a pointer, a number or `?`", |word| {
            if word == "?" || word.parse::<i64>().is_ok() {
                return Some(if word == "?" { self.unknown(wanted) } else { word.into() });
            }
            let (ty, value) = self.shifted(word)?;
            let cast = if ty == "ptr" { "ptrtoint" } else { "inttoptr" };
            Some(if ty == wanted { value } else { self.add(format!("{cast} {ty} {value} to {wanted}")) })
        })
    }

    /// `POINTER SIZE`, where an `a` after the size says that the address is a multiple of it.
    fn region(&mut self, line: &mut Line<'_>) -> Result<String> {
        let start = line.take("a pointer", |word| {
            let (base, offsets) = split(word, |c| c == '+');
            self.base(base).zip(span(offsets)).map(|((ty, value), span)| format!("{ty} {value}, {span}"))
        })?;
        line.take("a size", |word| {
            let size: u32 =
                word.strip_suffix('a').unwrap_or(word).parse().ok().filter(|&size| size < FAR as u32)?;
            Some(format!("{start}, i32 {size}, i32 {}", u8::from(word.ends_with('a'))))
        })
    }

    /// `at PLACE`, and then `> NUMBER PLACE` for each inlined call.
    fn location(&mut self, line: &mut Line<'_>) -> Result<String> {
        let Some(mut scope) = self.scopes.first().cloned() else { return Ok(String::new()) };
        if !line.eat("at") {
            return Ok(format!(
                ", !dbg {}",
                self.metadata.node(format!("!DILocation(line: 0, scope: {scope})"))
            ));
        }
        let mut outer = String::new();
        loop {
            let (file, number) = line.take("a line", place)?;
            if let Some(file) = file.map(|name| self.metadata.file(&name)) {
                scope = self
                    .metadata
                    .node(format!("!DILexicalBlockFile(scope: {scope}, file: {file}, discriminator: 0)"));
            }
            let location = self.metadata.node(format!("!DILocation(line: {number}, scope: {scope}{outer})"));
            if !line.eat(">") {
                return Ok(format!(", !dbg {location}"));
            }
            scope = line.take("the number of an inlined function", |word| {
                self.scopes.get(word.parse::<usize>().ok()?).cloned()
            })?;
            outer = format!(", inlinedAt: {location}");
        }
    }

    /// Gives a call a block of its own. `call` is what follows its result's attributes.
    fn block(&mut self, line: &mut Line<'_>, call: &str, result: Option<(&str, &str)>) -> Result<()> {
        let marks = line.marks()?;
        let (location, number) = (self.location(line)?, line.number);
        let text = marks.string("of").map(|text| format!(" \"{TEXT}\"={}", quote(text))).unwrap_or_default();
        let attributes = format!("{} \"{MARKS}\"={}{text}", marks.attributes(), quote(marks.words.join(" ")));
        let (fresh, bundle) = (marks.when("fresh", "noalias"), marks.when("opaque", " [ \"attrium\"() ]"));
        let name = if result.is_some() { format!("%r{number} = ") } else { String::new() };
        _ = writeln!(self.blocks, "b{number}:\n  {name}call {fresh} {call} {attributes}{bundle}{location}");
        if let Some((variable, ty)) = result {
            let arguments = format!("ptr {}, {ty} %r{number}", self.values[variable].1);
            _ = writeln!(
                self.blocks,
                "  %a{number} = call ptr (...) @{INTRINSICS}assign({arguments}){}",
                self.here
            );
        }
        self.blocks += "  br label %done\n";
        // That it never runs is a fact like any other.
        self.live_blocks.extend((!marks.has("dead") || !self.head.is_settled).then_some(number));
        Ok(())
    }

    fn call(&mut self, line: &mut Line<'_>, result: Option<&str>) -> Result<()> {
        let (ty, callee) = (line.ty()?, self.operand(line, "ptr")?);
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        line.list(|line| {
            let is_fixed = types.last().is_none_or(|last| last != "...");
            if line.eat("...") {
                types.push("...".into());
                return Ok(());
            }
            let ty = line.ty()?;
            arguments.push(format!("{ty} {}", self.operand(line, &ty)?));
            types.extend(is_fixed.then_some(ty));
            Ok(())
        })?;
        let call = format!("{ty} ({}) {callee}({})", types.join(", "), arguments.join(", "));
        self.block(line, &call, result.map(|variable| (variable, &*ty)))
    }

    /// Returns the value that the function returns, if the line says so.
    fn statement(&mut self, line: &mut Line<'_>) -> Result<Option<String>> {
        let result = line.peek().starts_with('%').then(|| line.word()).transpose()?;
        if result.is_some() {
            line.expect("=")?;
        }
        match (result, line.word()?) {
            (_, "call") => self.call(line, result)?,
            (Some(name), "any") => {
                while !line.is_done() {
                    let arguments = format!("ptr {}, {}", self.values[name].1.clone(), self.pointer(line)?);
                    self.operation("assign", &arguments);
                }
            }
            (Some(name), kind @ ("read" | "object" | "variadic")) => {
                let arguments = if kind == "read" { self.region(line)? } else { String::new() };
                let value = self.operation(kind, &arguments);
                self.values.insert(name.into(), ("ptr".into(), value));
            }
            (
                None,
                kind @ ("write" | "read-bytes" | "write-bytes" | "clobber" | "escape" | "lend" | "subtract"),
            ) => {
                let has_region = !matches!(kind, "escape" | "lend" | "subtract");
                let mut arguments = if has_region { self.region(line)? } else { self.pointer(line)? };
                if matches!(kind, "write" | "subtract") {
                    _ = write!(arguments, ", {}", self.pointer(line)?);
                }
                self.operation(kind, &arguments);
            }
            (None, "return") => return self.operand(line, &self.head.signature.result).map(Some),
            (None, "note") => self.block(line, &format!("ptr (...) @{INTRINSICS}note()"), None)?,
            (None, "assembly") => {
                let (text, unwind) = (quote(line.string()?), if line.eat("unwind") { "unwind" } else { "" });
                self.block(line, &format!("void asm sideeffect {unwind} {text}, \"\"()"), None)?;
            }
            (None, "inlined") if !self.scopes.is_empty() => {
                line.expect(&self.scopes.len().to_string())?;
                let (linkage_name, marks) = (line.string()?, line.marks()?);
                let file = marks.string("file").unwrap_or_default();
                self.scopes.push(self.metadata.subprogram(&linkage_name, &marks, file, 0));
            }
            _ => return line.back().expected("a statement of an outline"),
        }
        Ok(None)
    }
}

/// `line` is what follows the signature, and `below` are the statements.
pub(super) fn outline(
    head: &Head<'_>,
    line: &mut Line<'_>,
    below: Vec<Line<'_>>,
    metadata: &mut Metadata,
) -> Result<String> {
    let (Head { linkage, name, signature, .. }, marks) = (head, line.marks()?);
    let (mut scopes, mut here) = (Vec::new(), String::new());
    if line.eat("at") {
        let (file, number) = line.take("a file and a line", place)?;
        scopes.push(metadata.subprogram(&signature.name, &marks, &file.unwrap_or_default(), number));
        here =
            format!(", !dbg {}", metadata.node(format!("!DILocation(line: {number}, scope: {})", scopes[0])));
    }
    let named = signature
        .params
        .iter()
        .enumerate()
        .filter_map(|(index, (ty, name))| Some((name.clone()?, (ty.clone(), format!("%p{index}")))));
    let (values, (unknowns, entry, blocks, live_blocks)) = (named.collect(), Default::default());
    let mut body =
        Body { head, metadata, scopes, here, values, unknowns, entry, blocks, live_blocks, count: 0 };
    // The result of a call or of a merge may be used before its line, and a merge may use any.
    let (mut merges, mut others) = (Vec::new(), Vec::new());
    for whole in below {
        let mut line = whole;
        let (name, kind) = (line.word()?, if line.eat("=") { line.peek() } else { "" });
        if matches!(kind, "any" | "call") {
            let variable = body.operation("variable", "");
            body.values.insert(name.into(), ("ptr".into(), variable));
        }
        if kind == "any" { &mut merges } else { &mut others }.push(whole);
    }
    let mut returned = None;
    for mut line in others.into_iter().chain(merges) {
        returned = body.statement(&mut line)?.or(returned);
        if !line.is_done() {
            return line.expected("the end of the line");
        }
    }
    let returned = match &*signature.result {
        "void" => "void".into(),
        ty => format!("{ty} {}", returned.unwrap_or_else(|| body.unknown(ty))),
    };
    // It is not shared with an argument, of which something may be learnt.
    let choice = body.add("freeze i32 poison".into());
    let cases: String =
        body.live_blocks.iter().map(|number| format!(" i32 {number}, label %b{number}")).collect();
    let proved = if head.is_settled { marks.ir("proves") } else { String::new() };
    let all_marks = quote([&[head.marks], &marks.words[..]].concat().join(" "));
    let section = marks.string("section").map(|name| format!(" section {}", quote(name))).unwrap_or_default();
    let debug = body.scopes.first().map(|scope| format!(" !dbg {scope}")).unwrap_or_default();
    Ok(format!(
        "define {linkage} {} {name}({}) {} {proved} \"{MARKS}\"={all_marks}{section}{debug} {{\nentry:\n{}  \
         switch i32 {choice}, label %done [{cases} ]\n{}done:\n  ret {returned}\n}}\n",
        signature.result,
        signature.parameters(),
        marks.attributes(),
        body.entry,
        body.blocks,
    ))
}

//! Turns a summary into the text of a module, whose functions are outlines. It is then read as any other input is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::body::{self, Metadata};
use super::words::{self, Line, Result, name_of, quote, split, symbol, unquote};
use super::{Fit, Name, Summary};
use crate::outline::{ANNOTATED, FINDS_CODE};

struct Writer<'w> {
    out: String,
    metadata: Metadata,
    contested: &'w BTreeSet<Name>,
    /// The marks that every outline gets.
    marks: String,
    is_settled: bool,
    /// The members of `llvm.used` and its like, with their type.
    lists: BTreeMap<&'static str, (&'static str, Vec<String>)>,
    has_target: bool,
}

impl Summary {
    /// The IR of the summary with this number among those that `fit` is about.
    pub(super) fn to_ir(&self, number: usize, fit: &Fit) -> Result<String> {
        let is_settled = fit.is_settled[number];
        let mut writer = Writer {
            out: String::new(),
            metadata: Metadata::default(),
            contested: &fit.contested,
            marks: format!("library={number}{}", if is_settled { " settled" } else { "" }),
            is_settled,
            lists: BTreeMap::new(),
            has_target: false,
        };
        let mut lines = words::lines(&self.text, self.lines_before).peekable();
        while let Some(mut line) = lines.next() {
            let below: Vec<Line<'_>> =
                std::iter::from_fn(|| lines.next_if(|line| line.is_indented)).collect();
            writer.entry(&mut line, below)?;
        }
        Ok(writer.finish())
    }
}

/// `@NAME` or `@NAME+OFFSET`
fn address(word: &str, rename: impl Fn(&[u8]) -> String) -> Option<String> {
    let (name, offset) = split(word, |c| c == '+');
    let name = rename(&name_of(name)?);
    Some(match offset {
        "" => format!("ptr {name}"),
        _ => format!("ptr getelementptr inbounds (i8, ptr {name}, i64 {})", offset[1..].parse::<i64>().ok()?),
    })
}

/// The type and the value of a part of an initialiser.
fn piece(word: &str) -> Option<(String, String)> {
    let typed = |ty: String, value: &str| Some((ty.clone(), format!("{ty} {value}")));
    match word.split_at_checked(1)? {
        ("@", _) => Some(("ptr".into(), address(word, symbol)?)),
        ("c", text) => {
            let bytes = unquote(text)?;
            typed(format!("[{} x i8]", bytes.len()), &format!("c{}", quote(bytes)))
        }
        ("0", count) if let Some(count) = count.strip_prefix('*') => {
            typed(format!("[{} x i8]", count.parse::<u64>().ok()?), "zeroinitializer")
        }
        _ => match word.parse::<i64>().ok()? {
            0 => typed("ptr".into(), "null"),
            number => typed("ptr".into(), &format!("inttoptr (i64 {number} to ptr)")),
        },
    }
}

impl Writer<'_> {
    fn list(&mut self, name: &'static str, ty: &'static str, member: String) {
        self.lists.entry(name).or_insert((ty, Vec::new())).1.push(format!("{ty} {member}"));
    }

    /// The library's own definition of a symbol.
    fn own(&self, name: &[u8]) -> String {
        symbol(&[name, if self.contested.contains(name) { b".own" } else { b"" }].concat())
    }

    /// The linkage and the symbol of a definition. A contested one gives up its name, but may still be used.
    fn define<'l>(&mut self, linkage: &'l str, name: &[u8], declaration: String) -> (&'l str, String) {
        if !self.contested.contains(name) || matches!(linkage, "internal" | "private") {
            return (if linkage == "external" { "" } else { linkage }, symbol(name));
        }
        self.out += &declaration;
        self.list("llvm.used", "ptr", self.own(name));
        ("internal", self.own(name))
    }

    fn entry(&mut self, line: &mut Line<'_>, below: Vec<Line<'_>>) -> Result<()> {
        let kind = line.word()?;
        let text = match kind {
            "outline" => return self.outline(line, below),
            "variable" => return self.variable(line, below),
            _ if let Some(first) = below.first() => return first.expected("a line that is not indented"),
            "target" if !std::mem::replace(&mut self.has_target, true) => {
                format!(
                    "target triple = {}\ntarget datalayout = {}",
                    quote(line.string()?),
                    quote(line.string()?)
                )
            }
            "assembly" => format!("module asm {}", quote(line.string()?)),
            "finds-code" => format!("!{FINDS_CODE} = !{{{}}}", self.metadata.node("!{}".into())),
            "declare" => {
                let signature = body::Signature::read(line)?;
                let marks = line.marks()?;
                signature.declaration(marks.when("weak", "extern_weak"), &marks.attributes())
            }
            "import" => {
                let (name, marks) = (symbol(&line.symbol()?), line.marks()?);
                let linkage = if marks.has("weak") { "extern_weak" } else { "external" };
                let kind = if marks.has("constant") { "constant" } else { "global" };
                format!("{name} = {linkage} {} {kind} i8", marks.when("thread-local", "thread_local"))
            }
            "alias" => {
                let (linkage, name) = (line.linkage()?, line.symbol()?);
                let target = line.take("an address", |word| address(word, |name| self.own(name)))?;
                let (linkage, name) =
                    self.define(linkage, &name, format!("declare void {}()\n", symbol(&name)));
                format!(
                    "{name} = {linkage} {} alias i8, {target}",
                    line.marks()?.when("thread-local", "thread_local")
                )
            }
            "noted" => {
                while !line.is_done() {
                    _ = write!(self.marks, " noted={}", line.word()?);
                }
                return Ok(());
            }
            "annotation" => self.annotation(line)?,
            "constructor" | "destructor" => {
                let list = if kind == "constructor" { "llvm.global_ctors" } else { "llvm.global_dtors" };
                self.list(
                    list,
                    "{ i32, ptr, ptr }",
                    format!("{{ i32 65535, ptr {}, ptr null }}", symbol(&line.symbol()?)),
                );
                return Ok(());
            }
            "used" | "compiler-used" => {
                let list = if kind == "used" { "llvm.used" } else { "llvm.compiler.used" };
                self.list(list, "ptr", symbol(&line.symbol()?));
                return Ok(());
            }
            _ => return Ok(()),
        };
        _ = writeln!(self.out, "{text}");
        if line.is_done() { Ok(()) } else { line.expected("the end of the line") }
    }

    fn annotation(&mut self, line: &mut Line<'_>) -> Result<String> {
        let [carrier, text, file] =
            ["", ".text", ".file"].map(|end| format!("@{ANNOTATED}.{}{end}", line.number));
        let mut ir = format!("{carrier} = private global i8 0");
        for name in [&text, &file] {
            let bytes = [line.string()?, vec![0]].concat();
            _ = write!(ir, "\n{name} = private constant [{} x i8] c{}", bytes.len(), quote(&bytes));
        }
        let entry =
            format!("{{ ptr {carrier}, ptr {text}, ptr {file}, i32 {}, ptr null }}", line.number::<u32>()?);
        self.list("llvm.global.annotations", "{ ptr, ptr, ptr, i32, ptr }", entry);
        Ok(ir)
    }

    fn variable(&mut self, line: &mut Line<'_>, below: Vec<Line<'_>>) -> Result<()> {
        let (linkage, name, align) = (line.linkage()?, line.symbol()?, line.number::<u64>()?);
        let marks = line.marks()?;
        line.expect("=")?;
        let (mut types, mut values) = (Vec::new(), Vec::new());
        while !line.is_done() {
            let (ty, value) = line.take("an address, a number or bytes", piece)?;
            types.push(ty);
            values.push(value);
        }
        // The slots of a vtable are found by its shape.
        let contents = match marks.has("table") {
            true => format!("{{ [{0} x ptr] }} {{ [{0} x ptr] [{1}] }}", values.len(), values.join(", ")),
            false => format!("<{{ {} }}> <{{ {} }}>", types.join(", "), values.join(", ")),
        };
        let local = marks.when("thread-local", "thread_local");
        let (linkage, name) =
            self.define(linkage, &name, format!("{} = external {local} global i8\n", symbol(&name)));
        let kind = if marks.has("constant") { "constant" } else { "global" };
        let outside = marks.when("initialised-outside", "externally_initialized");
        _ = write!(self.out, "{name} = {linkage} {local} {outside} {kind} {contents}");
        marks.string("section").inspect(|section| _ = write!(self.out, ", section {}", quote(section)));
        _ = write!(self.out, ", align {align}");
        for mut line in below {
            line.expect("class")?;
            let class = format!("!{{i64 {}, !{}}}", line.number::<u32>()?, quote(line.string()?));
            _ = write!(self.out, ", !type {}", self.metadata.node(class));
        }
        self.out.push('\n');
        Ok(())
    }

    fn outline(&mut self, line: &mut Line<'_>, below: Vec<Line<'_>>) -> Result<()> {
        let (linkage, signature) = (line.linkage()?, body::Signature::read(line)?);
        let (linkage, name) = self.define(linkage, &signature.name, signature.declaration("", "") + "\n");
        let head = body::Head { linkage, name, signature, marks: &self.marks, is_settled: self.is_settled };
        self.out += &body::outline(&head, line, below, &mut self.metadata)?;
        Ok(())
    }

    fn finish(mut self) -> String {
        for (name, (ty, members)) in &self.lists {
            let section = if name.ends_with("tors") { "" } else { ", section \"llvm.metadata\"" };
            let (count, members) = (members.len(), members.join(", "));
            _ = writeln!(self.out, "@{name} = appending global [{count} x {ty}] [{members}]{section}");
        }
        self.out + &body::declarations() + &self.metadata.finish()
    }
}

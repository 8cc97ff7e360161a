//! The outline of one function: its calls and its notes in the order of their lines, after its flows of pointers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use attrium_frontend::text::spell_attribute;
use attrium_ir::{AttrKind, Attribute, CallId, ConstantKind, GlobalId, InstId, MdId, Value};
use attrium_pointers::{CallFlows, Outliner};
use attrium_program::function_attributes;
use attrium_program::models::Flow;
use attrium_program::source::{Name, Places};
use attrium_program::stand_in::{self, StandIn};
use attrium_program::summary::quote;

use super::entries::{Entries, properties};
use super::symbols::{Symbols, flags_of_call, spaced};
use crate::framework::{LiveCall, Scope};
use crate::why::{Examiner, Optimised, Record, Recorder, calls_its_operand};

/// The attributes of a definition that say how its code is to be read, or that its source promises.
const KEPT: [AttrKind; 9] = {
    use AttrKind::*;
    [NoBuiltin, NoInline, NoIpa, NoReturn, NoUnwind, NullPointerIsValid, OptimizeNone, ReturnsTwice, StrictFP]
};

/// The library functions of which it matters which numbers they are given.
const BY_NUMBERS: [&[u8]; 5] = [b"syscall", b"mmap", b"mmap64", b"mprotect", b"llvm.ubsantrap"];

pub(super) struct Writer<'w> {
    pub examiner: &'w Examiner<'w>,
    pub places: &'w Places<'w>,
    pub outliner: &'w Outliner<'w>,
    pub recorder: &'w Recorder<'w>,
    pub symbols: &'w Symbols<'w>,
    pub entries: &'w Entries,
}

pub(super) struct Outline {
    pub text: String,
    /// The symbols that the code generator may add calls of.
    pub lowered: Vec<String>,
}

/// A line in the function itself, or in one that is inlined into it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Frame {
    line: u32,
    file: String,
    /// What follows the number of an inlined function, and its own file.
    inlined: Option<(String, String)>,
}

/// The outermost comes first.
type Location = Vec<Frame>;

fn inlined_calls(location: &Location) -> Vec<&String> {
    location.iter().filter_map(|frame| Some(&frame.inlined.as_ref()?.0)).collect()
}

impl Writer<'_> {
    /// The marks for what debug info adds to the name of a symbol.
    fn naming(&self, subprogram: MdId, symbol: &str) -> String {
        let ([_, own, path], name) = (self.places.naming(subprogram), Name::of(symbol.into()));
        let own = ((name.is_rust() || symbol.is_empty() || !path.is_empty()) && own != symbol)
            .then(|| format!("named={}", quote(own)));
        spaced(
            own.into_iter()
                .chain((name.is_plain_symbol() && !path.is_empty()).then(|| format!("in={}", quote(path)))),
        )
    }

    fn location(&self, function: GlobalId, inst: InstId) -> Location {
        let mut nodes: Vec<_> = self.places.locations(function, inst).collect();
        nodes.reverse();
        let frame = |(depth, node)| {
            let place = self.places.of_location(node)?;
            let inlined = self.places.subprogram(node).filter(|_| depth > 0).map(|id| {
                let ([symbol, ..], file) = (
                    self.places.naming(id),
                    self.places.of_subprogram(id).map(|it| it.file).unwrap_or_default(),
                );
                let optimised = if Optimised::marks(self.examiner.module(), id) { " optimised" } else { "" };
                (
                    format!(
                        "{}{} file={}{optimised}",
                        quote(&symbol),
                        self.naming(id, &symbol),
                        quote(&file)
                    ),
                    file,
                )
            });
            Some(Frame { line: place.line, file: place.file, inlined })
        };
        nodes.into_iter().enumerate().map_while(frame).collect()
    }

    fn call(&self, scope: Scope<'_>, call: LiveCall<'_>, flows: &CallFlows, own_marks: &[String]) -> String {
        let (module, symbols, parts) = (self.examiner.module(), self.symbols, scope.view.call(call.site));
        let attributes = module.pools.attr_list(parts.info.attributes);
        let mut marks: BTreeSet<String> = own_marks.iter().chain(&flows.marks).cloned().collect();
        marks.extend(flags_of_call(module.pools.attr_set(attributes.function)));
        marks.extend(module.pools.attr_set(attributes.ret).has(AttrKind::NoAlias).then(|| "fresh".into()));
        marks.extend((!call.site.plain && !call.site.returns_twice).then(|| "opaque".into()));
        if let Some(ConstantKind::InlineAsm(asm)) = module.pools.constant_kind(parts.callee) {
            let unwind = if asm.can_unwind { " unwind" } else { "" };
            return format!("assembly {}{unwind}{}", quote(module.pools.bytes(asm.text)), spaced(marks));
        } else if calls_its_operand(scope, call) {
            return format!("call void ?() via=opaque{}", spaced(marks));
        }
        let needs_number = |position: usize| {
            call.site.callee.is_some_and(|callee| {
                let is_length =
                    |flow: &Flow| matches!(*flow, Flow::Copies { length, .. } if length as usize == position);
                BY_NUMBERS.contains(&module.name(callee))
                    || self.examiner.library.flows(callee).iter().any(is_length)
            })
        };
        let argument = |(position, &value): (usize, &Value)| {
            let ty = module.type_of(&scope.view.body, value);
            let number = module
                .pools
                .as_signed(value)
                .filter(|_| needs_number(position))
                .map(|number| number.to_string());
            let is_number =
                |word: &&String| !module.pools.is_pointer(ty) && matches!(word.as_str(), "null" | "small");
            let word = flows.args.get(position).filter(|word| !is_number(word)).cloned();
            format!("{} {}", symbols.ty(ty), number.or(word).unwrap_or("?".into()))
        };
        let mut args: Vec<String> = parts.args.iter().enumerate().map(argument).collect();
        if let Some(signature) = module.pools.function_type(parts.info.function_type).filter(|it| it.variadic)
        {
            args.insert(signature.params.len(), "...".into());
            args.extend((flows.args.len() > parts.args.len()).then(|| "ptr ?".into()));
        }
        let callee = call
            .site
            .callee
            .filter(|_| call.site.intrinsic.is_some())
            .map_or(&*flows.callee, |id| symbols.name(id));
        let (result, ty) =
            (flows.result.as_ref().map(|name| format!("{name} = ")), scope.view.body[call.site.inst].ty);
        format!(
            "{}call {} {callee}({}){}",
            result.unwrap_or_default(),
            symbols.ty(ty),
            args.join(", "),
            spaced(marks)
        )
    }

    /// Of the notes that say the same of the same code, the first; and one for each inlined function that has no other trace.
    fn notes(
        &self,
        scope: Scope<'_>,
        record: &Record,
        calls: &[(Location, String)],
    ) -> Vec<(Location, String)> {
        let (id, view) = (scope.function.id, scope.view);
        let spelled = record.notes.iter().map(|note| {
            let text = note.text.as_ref().map(|text| format!("of={}", quote(text)));
            (self.location(id, note.inst), format!("note{}{}", spaced(&note.marks), spaced(text)))
        });
        let mut all: Vec<(Location, String)> = spelled.collect();
        let is_live = |entry: &&(Location, String)| !entry.1.split(' ').any(|mark| mark == "dead");
        let traced: BTreeSet<Vec<String>> = calls
            .iter()
            .chain(&all)
            .filter(is_live)
            .map(|entry| inlined_calls(&entry.0).into_iter().cloned().collect())
            .collect();
        let mut seen = rustc_hash::FxHashSet::default();
        for inst in view.cfg.reverse_postorder().iter().flat_map(|&block| view.body.block_insts(block)) {
            let original =
                view.original(inst).filter(|&it| self.places.inlined_from(id, it).next().is_some());
            let is_live = scope.reach.is_live(inst);
            let Some(original) = original.filter(|&it| seen.insert((view.own_body.location(it), is_live)))
            else {
                continue;
            };
            let location = self.location(id, original);
            if !traced.contains(&inlined_calls(&location).into_iter().cloned().collect::<Vec<_>>()) {
                all.push((location, if is_live { "note inlined" } else { "note inlined dead" }.into()));
            }
        }
        all.sort_unstable();
        let mut seen = BTreeSet::new();
        all.iter().filter(|(location, text)| seen.insert((inlined_calls(location), text))).cloned().collect()
    }

    fn head(&self, scope: Scope<'_>, record: &Record, params: &BTreeMap<u32, String>) -> String {
        let (module, symbols, id) = (self.examiner.module(), self.symbols, scope.function.id);
        let (pools, set) = (&module.pools, function_attributes(module, id));
        let mut marks: Vec<String> =
            KEPT.into_iter().filter(|&kind| set.has(kind)).map(|kind| kind.keyword().into()).collect();
        marks.extend(record.marks.iter().cloned().chain(symbols.section(id)));
        let is_restriction = |attribute: &&Attribute| matches!(**attribute, Attribute::String(key, _) if pools.bytes(key).starts_with(b"no-builtin"));
        let mut strings: Vec<String> =
            set.as_slice().iter().filter(is_restriction).map(|it| spell_attribute(pools, it)).collect();
        let is_partial = !scope.function.exact && !module.is_interposable(id)
            || set.has(AttrKind::Naked)
            || set.has(AttrKind::PresplitCoroutine);
        let stand_in = StandIn::of(module, id).or(is_partial.then_some(StandIn::Partial));
        strings.extend(stand_in.map(|it| format!("{}={}", quote(stand_in::KEY), quote(it.text()))));
        strings.sort_unstable();
        marks.extend((!strings.is_empty()).then(|| format!("has={}", quote(strings.join(" ")))));
        let proved = scope.stage.facts.function(id).filter(|facts| facts.is_exact);
        let proved = proved.map(|facts| properties(module, pools.function_attrs(facts.attributes)));
        let is_new = |text: &String| !text.is_empty() && self.entries.properties(id) != Some(text);
        marks.extend(proved.filter(is_new).map(|text| format!("proves={}", quote(text))));
        let mut head = format!(
            "outline {} {}{}",
            symbols.linkage(id),
            symbols.signature(id, |at| params.get(&at).cloned()),
            spaced(marks)
        );
        if let Some((subprogram, place)) = self.places.subprogram_of(id).zip(self.places.of_function(id)) {
            _ = write!(
                head,
                "{} at {}:{}",
                self.naming(subprogram, &module.display_name(id)),
                quote(place.file),
                place.line
            );
        }
        head
    }

    pub fn outline(&self, scope: Scope<'_>) -> Outline {
        let (id, view, record) = (scope.function.id, scope.view, self.recorder.record(scope));
        let keyed = record.calls.iter().filter_map(|(&inst, marks)| {
            let call = scope.call_at(inst)?;
            Some((
                (
                    self.location(id, view.original(inst)?),
                    call.site.callee.map(|it| self.symbols.name(it)),
                    inst,
                ),
                call,
                marks,
            ))
        });
        let mut calls: Vec<_> = keyed.collect();
        calls.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let order: Vec<CallId> = calls.iter().map(|entry| entry.1.id).collect();
        let flows = self.outliner.flows(id, &order, &self.symbols.names);
        let spelled = calls
            .into_iter()
            .zip(&flows.calls)
            .map(|((key, call, marks), flows)| (key.0, self.call(scope, call, flows, marks)));
        let mut statements: Vec<(Location, String)> = spelled.collect();
        statements.extend(self.notes(scope, &record, &statements));
        statements.sort_unstable();
        statements.dedup();

        let (own_file, mut scopes, mut below) =
            (self.places.of_function(id).map(|place| place.file), Vec::new(), String::new());
        flows.lines.iter().for_each(|line| _ = writeln!(below, "    {line}"));
        for (location, statement) in &statements {
            let mut place = String::new();
            for Frame { line, file, inlined } in location.iter().filter(|_| own_file.is_some()) {
                let home = inlined.as_ref().map(|it| &it.1).or(own_file.as_ref());
                let line =
                    if Some(file) == home { line.to_string() } else { format!("{}:{line}", quote(file)) };
                let Some((function, _)) = inlined else {
                    place = format!(" at {line}");
                    continue;
                };
                let number = scopes.iter().position(|known| *known == function).unwrap_or_else(|| {
                    scopes.push(function);
                    _ = writeln!(below, "    inlined {} {function}", scopes.len());
                    scopes.len() - 1
                });
                _ = write!(place, " > {} {line}", number + 1);
            }
            _ = writeln!(below, "    {statement}{place}");
        }
        let lowered = record
            .notes
            .iter()
            .filter(|note| note.marks[0] == "lowered")
            .filter_map(|note| note.text.clone());
        Outline {
            text: format!("\n{}\n{below}", self.head(scope, &record, &flows.params)),
            lowered: lowered.collect(),
        }
    }
}

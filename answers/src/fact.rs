//! Facts as the user writes them: an LLVM attribute, perhaps after a position, as in `%p:nonnull`.

use attrium_attributes::FunctionFacts;
use attrium_attributes::why::{Claim, Examiner, Position, Property};
use attrium_frontend::limits::STACK_BYTES;
use attrium_frontend::printable;
use attrium_frontend::text::{self, spell_attribute};
use attrium_ir::{AttrKind, AttrSetId, Attribute, GlobalId, Module, Pools, Value};

use crate::Source;

const EXAMPLES: &str = "nounwind, nofree, nosync, norecurse, noreturn, willreturn, memory(read), readnone, \
    nonnull, noundef, noalias, returned, captures(none), align(8), dereferenceable(8), range(i32 0, 10)";

/// What is asked of every function when no fact is named.
const USUAL: [&str; 5] = ["nounwind", "nofree", "nosync", "norecurse", "willreturn"];

/// Where a fact is to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Where {
    /// On the function if it can, and otherwise wherever it can.
    Anywhere,
    At(Position),
    /// On the argument with this spelling.
    Named(String),
}

/// A fact that a function may have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    attribute: String,
    place: Where,
    property: Property,
}

/// Text that is no fact.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{}` is not a fact; write an attribute such as {EXAMPLES}, perhaps after `result:`, `%NAME:` or `argN:`", printable(.0))]
pub struct FactError(String);

/// A claim about one function, as it is shown.
#[derive(Clone, Debug)]
pub struct Question {
    /// `result` or an argument's name; none for the function itself.
    pub position: Option<String>,
    pub attribute: String,
    pub claim: Claim,
}

impl Question {
    /// The text that [`Fact::parse`] reads.
    pub fn label(&self) -> String {
        self.position.iter().map(|position| format!("{position}: ")).collect::<String>() + &self.attribute
    }
}

fn property(attribute: &str, on_function: bool) -> Option<Property> {
    if let Some(flag) = Property::flag(attribute).filter(|_| on_function) {
        return Some(flag);
    }
    let keyword = attribute.split(['(', ' ']).next()?;
    let kind = AttrKind::from_keyword(if keyword == "nocapture" { "captures" } else { keyword })?;
    if keyword == attribute {
        let pools = Pools::default();
        return Property::of(&pools, pools.attr_set(AttrSetId::EMPTY), kind, on_function);
    }
    let source = if on_function {
        format!("declare void @f() {attribute}")
    } else {
        format!("declare void @f(ptr {attribute})")
    };
    // Options are read before the global pool is started, which the parser would do by using it.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).build().ok()?;
    let module = pool
        .install(|| text::parse("", source.as_bytes()))
        .ok()
        .filter(|module| module.globals.len() == 1)?;
    let list = module.pools.attr_list(module.globals.values().next()?.function()?.attributes);
    let set = module.pools.attr_set(if on_function { list.function } else { list.param(0) });
    Property::of(&module.pools, set, kind, on_function)
        .filter(|&property| set.as_slice().len() == 1 && property != Property::Initializes)
}

/// Whether an attribute is of a kind that Attrium deduces.
pub(crate) fn is_fact(attribute: &Attribute) -> bool {
    attribute.kind().map(AttrKind::keyword).and_then(attrium_attributes::Deduction::from_name).is_some()
}

impl Fact {
    /// Reads `ATTRIBUTE`, `result:ATTRIBUTE`, `%NAME:ATTRIBUTE` or `argN:ATTRIBUTE`.
    pub fn parse(text: &str) -> Result<Self, FactError> {
        let split = text.split_once(':').filter(|(before, _)| !before.contains('('));
        let (position, attribute) =
            split.map_or(("", text.trim()), |(position, attribute)| (position.trim(), attribute.trim()));
        let place = match position {
            "" => Some(Where::Anywhere),
            "result" | "return" => Some(Where::At(Position::Result)),
            name if name.starts_with('%') => Some(Where::Named(name.into())),
            _ => position
                .strip_prefix("arg")
                .and_then(|number| number.parse().ok())
                .map(|n| Where::At(Position::Argument(n))),
        };
        let on_function = property(attribute, true).filter(|_| position.is_empty());
        let fact = place.zip(on_function.or_else(|| property(attribute, false)));
        let attribute = match attribute {
            "memory" => "memory(none)",
            "captures" => "captures(none)",
            other => other,
        };
        let (place, property) = fact.ok_or_else(|| FactError(text.into()))?;
        Ok(Self { attribute: attribute.into(), place, property })
    }

    /// What it asks of a function: nothing if it cannot hold there.
    pub fn claims(&self, module: &Module, function: GlobalId) -> Vec<Claim> {
        let is_meant = |&position: &Position| match (&self.place, position) {
            (Where::Anywhere, _) => true,
            (Where::At(meant), _) => *meant == position,
            (Where::Named(name), Position::Argument(at)) => *name == argument_name(module, function, at),
            (Where::Named(_), _) => false,
        };
        let positions = self.property.positions(module, function).into_iter().filter(is_meant);
        positions.map(|position| Claim { position, property: self.property }).collect()
    }

    pub(crate) fn is_about_recursion(&self) -> bool {
        self.property == Property::NO_RECURSE
    }

    pub(crate) fn questions(&self, module: &Module, function: GlobalId) -> Vec<Question> {
        self.claims(module, function)
            .into_iter()
            .map(|claim| question(module, function, &self.attribute, claim))
            .collect()
    }
}

impl std::fmt::Display for Fact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Where::Named(name) => write!(f, "{name}: ")?,
            Where::At(Position::Argument(at)) => write!(f, "arg{at}: ")?,
            Where::At(_) => f.write_str("result: ")?,
            Where::Anywhere => {}
        }
        f.write_str(&self.attribute)
    }
}

/// An argument as the IR spells it, but without quotes. Those with no name are numbered first.
fn argument_name(module: &Module, function: GlobalId, position: usize) -> String {
    let name = |at: usize| module[function].body()?.name(Value::arg(at as u32));
    match name(position) {
        Some(name) => format!("%{}", String::from_utf8_lossy(name)),
        None => format!("%{}", (0..position).filter(|&at| name(at).is_none()).count()),
    }
}

fn question(module: &Module, function: GlobalId, attribute: &str, claim: Claim) -> Question {
    let position = match claim.position {
        Position::Function => None,
        Position::Result => Some("result".into()),
        Position::Argument(at) => Some(argument_name(module, function, at)),
    };
    Question { position, attribute: attribute.into(), claim }
}

/// The facts that are asked about when none is named.
pub(crate) struct Usual {
    traits: Vec<Fact>,
    /// Each is asked about only if those before it hold.
    memory: [Fact; 2],
    captures: Fact,
}

impl Usual {
    pub fn new() -> Self {
        let fact = |text| Fact::parse(text).expect("these are facts");
        Self {
            traits: USUAL.map(fact).into(),
            memory: ["memory(read)", "memory(none)"].map(fact),
            captures: fact("captures(none)"),
        }
    }

    /// The usual facts that a function lacks.
    pub fn lacking(&self, examiner: &Examiner<'_>, function: GlobalId) -> Vec<Question> {
        let lacking = |fact: &Fact| {
            let mut questions = fact.questions(examiner.module(), function);
            questions.retain(|question| !examiner.holds(function, question.claim));
            questions
        };
        let memory = self.memory.iter().flat_map(lacking).next();
        self.traits.iter().flat_map(lacking).chain(memory).chain(lacking(&self.captures)).collect()
    }

    /// Those, and all the facts that it has, in the order of their positions.
    pub fn questions(
        &self,
        source: &Source<'_>,
        examiner: &Examiner<'_>,
        facts: &FunctionFacts,
    ) -> Vec<Question> {
        let (pools, function) = (&source.module.pools, facts.id());
        let list = pools.attr_list(facts.attributes());
        let arguments = list.params.iter().enumerate().map(|(at, &set)| (Position::Argument(at), set));
        let mut questions = Vec::new();
        for (position, set) in
            [(Position::Function, list.function), (Position::Result, list.ret)].into_iter().chain(arguments)
        {
            let set = pools.attr_set(set);
            for attribute in set.as_slice().iter().filter(|attribute| is_fact(attribute)) {
                let property = attribute
                    .kind()
                    .and_then(|kind| Property::of(pools, set, kind, position == Position::Function));
                let claim = property
                    .map(|property| Claim { position, property })
                    .filter(|&claim| examiner.holds(function, claim));
                questions.extend(claim.map(|claim| {
                    question(source.module, function, &spell_attribute(pools, attribute), claim)
                }));
            }
        }
        questions.extend(self.lacking(examiner, function));
        questions.sort_by_key(|question| question.claim.position);
        questions
    }
}

//! What is known of 2D-block address payloads, for `analyze` and `explain`.

use std::collections::BTreeMap;

use attrium_attributes::payload::{Field, Fields, Operation, Payloads, Point};
use attrium_frontend::text::FunctionSpeller;
use attrium_ir::{Body, GlobalId, Module, Op, TypeId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::explain::{Answer, Explanations};
use crate::{Link, Place, Source, Verdict};

/// The payloads of one function. Their fields are `base`, `width`, `height`, `pitch`, `x`, `y` and `shape`.
#[derive(Serialize, JsonSchema)]
pub(crate) struct PayloadFacts {
    /// Each payload after each instruction that touches it, in order.
    points: Vec<PayloadPoint>,
    /// The pointers to payloads that go through memory or unknown code. Nothing is known of them.
    escaped: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct PayloadPoint {
    /// The payload, as the IR spells it.
    payload: String,
    block: String,
    instruction: String,
    /// Where the instruction is, if there is debug info.
    place: Option<Place>,
    #[serde(skip)]
    event: String,
    /// The fields that may still be read after it.
    live: Vec<&'static str>,
    /// The fields that are constants after it.
    constant: BTreeMap<&'static str, i64>,
    /// The header of the innermost loop around it.
    #[serde(rename = "loop")]
    header: Option<String>,
    /// The fields that are the same here in every iteration of that loop.
    invariant: Vec<&'static str>,
    /// The other live pointers that may point to the same payload.
    aliases: Vec<String>,
    /// Whether it updates a field that nothing reads.
    dead_update: bool,
}

fn names(fields: Fields) -> Vec<&'static str> {
    fields.iter().map(Field::name).collect()
}

fn in_words(fields: &[&str]) -> String {
    let missing: Vec<_> = names(Fields::ALL).into_iter().filter(|name| !fields.contains(name)).collect();
    match missing.len() {
        _ if fields.is_empty() => "none".into(),
        0 => "all".into(),
        1 | 2 => format!("all but {}", missing.join(" and ")),
        _ => fields.join(", "),
    }
}

/// What the instruction of a point is to its payload.
fn event(module: &Module, body: &Body, point: &Point) -> String {
    match (Operation::of(module, body, point.inst), body[point.inst].op) {
        (Some(Ok(Operation::Create { .. })), _) => "creation".into(),
        (Some(Ok(Operation::Copy(_))), _) => "copy".into(),
        (Some(Ok(Operation::Update { field, .. })), _) => format!("update of {}", field.name()),
        (Some(Ok(Operation::Access(access))), _) if access.data.is_some() => "block write".into(),
        (Some(Ok(_)), _) if body[point.inst].ty == TypeId::VOID => "prefetch".into(),
        (Some(Ok(_)), _) => "block read".into(),
        (_, Op::Phi) => "phi".into(),
        (_, op) => op.keyword().into(),
    }
}

impl PayloadPoint {
    fn new(
        source: &Source<'_>,
        (id, body): (GlobalId, &Body),
        locals: &FunctionSpeller<'_, '_>,
        point: &Point,
    ) -> Self {
        Self {
            payload: locals.operand(point.payload),
            block: locals.operand(body.block_of(point.inst)),
            instruction: locals.instruction(point.inst),
            place: source.places.of_instruction(id, point.inst),
            event: event(source.module, body, point),
            live: names(point.live),
            constant: point.constants.iter().map(|&(field, value)| (field.name(), value)).collect(),
            header: point.invariant.map(|(header, _)| locals.operand(header)),
            invariant: point.invariant.map_or_else(Vec::new, |(_, fields)| names(fields)),
            aliases: point.aliases.iter().map(|&alias| locals.operand(alias)).collect(),
            dead_update: point.is_dead_update,
        }
    }

    fn phrases(&self) -> Vec<String> {
        let constant = |name| Some(format!("{name}={}", self.constant.get(name)?));
        let constants: Vec<_> = names(Fields::ALL).into_iter().filter_map(constant).collect();
        let phrases = [
            self.dead_update.then(|| "the update is dead".into()),
            Some(format!("live: {}", in_words(&self.live))),
            (!constants.is_empty()).then(|| format!("constant: {}", constants.join(" "))),
            self.header
                .as_ref()
                .map(|header| format!("invariant in loop {header}: {}", in_words(&self.invariant))),
            (!self.aliases.is_empty()).then(|| format!("may be the payload of {}", self.aliases.join(", "))),
        ];
        phrases.into_iter().flatten().collect()
    }
}

const ESCAPES: &str = "escapes, so any field may be read or changed at any time";

impl PayloadFacts {
    /// `None` if the function has no payload.
    pub(crate) fn new(source: &Source<'_>, id: GlobalId, all: &Payloads) -> Option<Self> {
        let (facts, body, locals) =
            (all.function(id)?, source.module[id].body()?, source.speller.function(id)?);
        Some(Self {
            points: facts
                .points()
                .iter()
                .map(|point| PayloadPoint::new(source, (id, body), &locals, point))
                .collect(),
            escaped: facts.escaped().iter().map(|&pointer| locals.operand(pointer)).collect(),
        })
    }

    /// The lines of the text listing: each a label and its phrases.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        let line = |point: &PayloadPoint| {
            (
                format!("payload {} after the {} in {}", point.payload, point.event, point.block),
                point.phrases(),
            )
        };
        self.points
            .iter()
            .map(line)
            .chain(self.escaped.iter().map(|name| (format!("payload {name}"), vec![ESCAPES.into()])))
    }

    /// For each payload, the instructions that touch it.
    fn answers(self, function: &str) -> Vec<(String, Answer)> {
        let mut ways: BTreeMap<String, (usize, Vec<Link>)> = BTreeMap::new();
        for (order, point) in self.points.into_iter().enumerate() {
            let text =
                format!("after the {} in {}: {}", point.event, point.block, point.phrases().join("; "));
            let instruction = point.place.is_none().then(|| format!("{:.160}", point.instruction));
            let link = Link { function: function.into(), text, place: point.place, instruction };
            ways.entry(point.payload).or_insert((order, Vec::new())).1.push(link);
        }
        let mut ways: Vec<_> = ways.into_iter().collect();
        ways.sort_by_key(|(_, (order, _))| *order);
        let followed = ways
            .into_iter()
            .map(|(name, (_, links))| (name.clone(), Answer::with_way(format!("{name}: payload"), links)));
        let escaped = self.escaped.into_iter().map(|name| {
            let link = Link {
                function: function.into(),
                text: format!("it {ESCAPES}"),
                place: None,
                instruction: None,
            };
            (name.clone(), Answer::new(format!("{name}: a followed payload"), Verdict::Undecided, vec![link]))
        });
        followed.chain(escaped).collect()
    }
}

impl Explanations {
    /// Adds what happens to each payload of the `functions` that have been answered for, or to the one called `only`.
    /// Returns false if none of them has that one.
    pub fn add_payloads(
        &mut self,
        source: &Source<'_>,
        all: &Payloads,
        functions: &[GlobalId],
        only: Option<&str>,
    ) -> bool {
        let mut is_found = only.is_none();
        for (&id, explained) in functions.iter().zip(&mut self.functions) {
            let mut answers = PayloadFacts::new(source, id, all)
                .map_or_else(Vec::new, |facts| facts.answers(&explained.name));
            answers.retain(|(name, _)| only.is_none_or(|only| only == name));
            is_found |= !answers.is_empty();
            if answers.is_empty() && only.is_none() {
                explained.facts.push(Answer::new("no payloads".into(), Verdict::Holds, Vec::new()));
            }
            explained.facts.extend(answers.into_iter().map(|(_, answer)| answer));
        }
        is_found
    }
}

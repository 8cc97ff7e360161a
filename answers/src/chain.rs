//! The steps of an explanation, in terms of the source.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use attrium_attributes::why::{Examiner, Forest, STEPS_AT_EACH_END, Step};
use attrium_frontend::printable;
use attrium_frontend::text::Speller;
use attrium_ir::{GlobalId, MdId, Module};
use attrium_pointers::Copies;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Name, Names, Palette, Place, Places, condition};

/// The longest instruction that is quoted whole.
const MAX_QUOTED_CHARS: usize = 160;

/// One step of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
pub struct Link {
    /// The symbol of the function that it is in.
    pub function: String,
    /// What happens, as a sentence.
    pub text: String,
    /// Where, if there is debug info.
    pub place: Option<Place>,
    /// The instruction, if there is one and it has no place.
    pub instruction: Option<String>,
}

impl Link {
    /// Prints a chain, one step to a line.
    pub fn print_all(links: &[Self], indent: &str, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        links.iter().try_for_each(|link| {
            let place = link.place.as_ref().map(|place| palette.faint(format_args!("{place}:")) + " ");
            let quoted = link.instruction.as_ref().map(|text| palette.faint(format_args!("  `{text}`")));
            writeln!(
                out,
                "{indent}{}{}{}",
                place.unwrap_or_default(),
                printable(&link.text),
                quoted.unwrap_or_default()
            )
        })
    }
}

/// A module as its authors know it.
pub struct Source<'m> {
    /// The module.
    pub module: &'m Module,
    /// Its debug info.
    pub places: Places<'m>,
    /// Spells its values.
    pub speller: Speller<'m>,
    names: &'m Names,
    /// Those of the inlined functions that have been asked for, since demangling is slow.
    inlined_names: Mutex<FxHashMap<MdId, Arc<Name>>>,
    copies: Option<&'m Copies>,
    examiner: Option<&'m Examiner<'m>>,
}

impl<'m> Source<'m> {
    /// `names` are those of `module`.
    pub fn new(module: &'m Module, names: &'m Names) -> Self {
        Self {
            module,
            places: Places::new(module),
            speller: Speller::new(module),
            names,
            inlined_names: Mutex::default(),
            copies: None,
            examiner: None,
        }
    }

    /// The source of an analysed module. Its chains also say where a pointer with unknown targets was lost.
    pub fn examined(examiner: &'m Examiner<'m>, names: &'m Names) -> Self {
        Self { examiner: Some(examiner), ..Self::new(examiner.module(), names) }
    }

    pub(crate) fn with_copies(self, copies: &'m Copies) -> Self {
        Self { copies: Some(copies), ..self }
    }

    pub(crate) fn original(&self, function: GlobalId) -> GlobalId {
        self.copies.map_or(function, |copies| copies.original(function))
    }

    /// The names of a function.
    pub fn name(&self, function: GlobalId) -> &'m Name {
        &self.names[self.original(function)]
    }

    /// The names that a `DISubprogram` gives.
    pub(crate) fn inlined_name(&self, subprogram: MdId) -> Arc<Name> {
        let names = || self.inlined_names.lock().unwrap_or_else(PoisonError::into_inner);
        let known = names().get(&subprogram).cloned();
        known.unwrap_or_else(|| {
            let name = Arc::new(self.places.name_of_subprogram(subprogram));
            names().insert(subprogram, name.clone());
            name
        })
    }

    fn quote(&self, step: &Step) -> Option<String> {
        let inst = step.inst.filter(|_| !attrium_program::outline::is_outline(self.module, step.function))?;
        let text = self.speller.instruction(step.function, inst)?;
        Some(
            text.char_indices()
                .nth(MAX_QUOTED_CHARS)
                .map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end])),
        )
    }

    /// The function that a step is about, besides its own.
    pub(crate) fn other(&self, step: &Step) -> Option<Cow<'m, Name>> {
        let absent = |symbol| Name::of(String::from_utf8_lossy(self.module.pools.bytes(symbol)).into());
        step.symbol.map(absent).map(Cow::Owned).or(step.other.map(|other| Cow::Borrowed(self.name(other))))
    }

    /// The links of one step: one for each call that its instruction was inlined by, then its own.
    pub fn links(&self, step: &Step) -> Vec<Link> {
        let other = self.other(step);
        let other = other.as_deref().map_or("it", Name::short);
        let (own, mut inlined) = (self.name(step.function), None::<Arc<Name>>);
        let link = |name: &Name, text: String, place: Option<Place>| Link {
            function: name.symbol.clone(),
            text: format!("{} {text}", name.short()),
            instruction: place.is_none().then(|| self.quote(step)).flatten(),
            place,
        };
        let mut locations: Vec<_> =
            step.inst.iter().flat_map(|&inst| self.places.locations(step.function, inst)).collect();
        let mut links = Vec::new();
        let mut outer = locations.pop();
        while let (Some(call), Some(inner)) = (outer, locations.pop()) {
            let callee = self.places.subprogram(inner).map(|id| self.inlined_name(id)).unwrap_or_default();
            links.push(link(
                inlined.as_deref().unwrap_or(own),
                format!("calls {}, inlined", callee.short()),
                self.places.of_location(call),
            ));
            (inlined, outer) = (Some(callee), Some(inner));
        }
        let place = outer.and_then(|location| self.places.of_location(location));
        links.push(link(
            inlined.as_deref().unwrap_or(own),
            step.text.replace("{}", other),
            place.or_else(|| self.places.of_function(step.function)),
        ));
        links
    }

    /// The link that says what the check before a step needs, at the check's place in the step's own function.
    fn needs(&self, step: &Step) -> Option<Link> {
        let (body, (from, failure)) = (self.module[step.function].body()?, step.check?);
        let (name, text) = (self.name(step.function), condition::describe(self.module, body, from, failure)?);
        let place = [body.terminator(from)]
            .into_iter()
            .chain(step.inst)
            .find_map(|inst| self.places.of_instruction(step.function, inst).filter(|place| place.line > 0));
        Some(Link {
            function: name.symbol.clone(),
            text: format!("{} {text}", name.short()),
            place,
            instruction: None,
        })
    }

    /// The chain that starts at a link of `forest`, if any does.
    pub fn chain(&self, forest: &Forest, first: Option<u32>) -> Vec<Link> {
        self.chain_of(first.map(|first| forest.abridged(first, || None)).unwrap_or_default())
    }

    /// The links of these steps. A long chain loses its middle, which keeps the output linear.
    pub(crate) fn chain_of(&self, mut steps: Vec<Step>) -> Vec<Link> {
        if steps.len() > 2 * STEPS_AT_EACH_END {
            let middle = STEPS_AT_EACH_END..steps.len() - STEPS_AT_EACH_END;
            let gap = Step {
                text: "leads on to {}, by steps that are left out",
                other: Some(steps[middle.end].function),
                symbol: None,
                ..steps[middle.start]
            };
            steps.splice(middle, [gap]);
        }
        steps.extend(self.examiner.zip(steps.last()).and_then(|(examiner, last)| examiner.loss(last)));
        let needs = steps.iter().rev().find(|step| step.check.is_some()).and_then(|step| self.needs(step));
        steps.iter().flat_map(|step| self.links(step)).chain(needs).collect()
    }
}

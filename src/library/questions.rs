//! `check` and `explain`, as calls.

use std::{fmt, io};

use attrium_answers::check::{self, Callees, Requirement, Rule, Surroundings};
use attrium_answers::explain::Explanations;
use attrium_answers::{Fact, Link, Names, Palette, Pattern, Source, write_json};
use attrium_library::{Error, Options, in_pool};

use super::program::Program;
use crate::Place;

/// Whether a function keeps what is asked of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is proved.
    Holds,
    /// Live code breaks it.
    Broken,
    /// That it is broken could not be ruled out.
    Undecided,
    /// No function has that name.
    Missing,
    /// The function is never called, so nothing about it was put to the test.
    Unreachable,
}

/// One step on the way to a cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The symbol of the function that it is in.
    pub function: String,
    /// What happens, as a sentence.
    pub text: String,
    /// Where, if there is debug info.
    pub place: Option<Place>,
}

/// The answer for one claim about one function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The function's symbol; or the pattern, if it is missing.
    pub function: String,
    /// What is claimed, such as `nofree` or `never calls @alloc`.
    pub claim: String,
    /// Whether that holds.
    pub verdict: Verdict,
    /// If not, the shortest chain to the cause. [`Program::explain`] gives the grounds of a fact that holds.
    pub chain: Vec<Step>,
}

/// The result of [`Program::check`] or [`Program::explain`]. It displays as the command prints it.
#[derive(Clone, Debug)]
pub struct Answers {
    answers: Vec<Answer>,
    text: String,
    json: String,
}

impl Answer {
    fn new(function: &str, claim: &str, verdict: attrium_answers::Verdict, chain: &[Link]) -> Self {
        let verdict = match verdict {
            attrium_answers::Verdict::Holds => Verdict::Holds,
            attrium_answers::Verdict::Broken => Verdict::Broken,
            attrium_answers::Verdict::Undecided => Verdict::Undecided,
            attrium_answers::Verdict::Missing => Verdict::Missing,
            attrium_answers::Verdict::Unreachable => Verdict::Unreachable,
        };
        let step =
            |Link { function, text, place, .. }| Step { function, text, place: place.map(Place::from) };
        Self {
            function: function.into(),
            claim: claim.into(),
            verdict,
            chain: chain.iter().cloned().map(step).collect(),
        }
    }
}

impl Answers {
    fn new(
        answers: Vec<Answer>,
        whole: &impl serde::Serialize,
        print: impl FnOnce(Palette, &mut dyn io::Write) -> io::Result<()>,
    ) -> Result<Self, Error> {
        let (mut text, mut json) = (Vec::new(), Vec::new());
        let written = print(Palette { is_on: false }, &mut text).and_then(|()| write_json(whole, &mut json));
        written.map_err(|error| Error::Internal(error.to_string()))?;
        let [text, json] = [text, json].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { answers, text, json })
    }

    /// Whether every claim is proved.
    pub fn all_hold(&self) -> bool {
        self.answers.iter().all(|answer| answer.verdict == Verdict::Holds)
    }

    /// Each answer.
    pub fn as_slice(&self) -> &[Answer] {
        &self.answers
    }

    /// Everything, in the JSON of the command.
    pub fn json(&self) -> &str {
        &self.json
    }
}

impl fmt::Display for Answers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Program {
    /// Holds the program to the rules in the text of a rules file, as `attrium check` does.
    ///
    /// ```
    /// use attrium::{Options, Program, Verdict};
    ///
    /// let source = "declare ptr @malloc(i64)\ndefine ptr @grow() {\n %p = call ptr @malloc(i64 8)\n ret ptr %p\n}";
    /// let rules = "version = 1\n[[rule]]\nfunction = 'grow'\nnever-calls = '@alloc'";
    /// let answers = Program::from_bytes("grow.ll", source)?.check(rules, &Options::default())?;
    /// assert_eq!(answers.as_slice()[0].verdict, Verdict::Broken);
    /// assert!(answers.as_slice()[0].chain[0].text.contains("malloc"));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Invalid`] if the text has a mistake or no rule. [`Error::Unsupported`] for `max-stack` and `baseline`,
    /// which need files that only the command reads.
    pub fn check(&self, rules: &str, options: &Options) -> Result<Answers, Error> {
        let rules =
            check::read_rules("the rules", rules.as_bytes(), Vec::new()).map_err(Error::of_input)?.rules;
        let needs_files = |rule: &Rule| {
            rule.baseline.is_some()
                || rule.requirements.iter().any(|it| matches!(it, Requirement::MaxStack(_)))
        };
        if rules.is_empty() {
            return Err(Error::of_input(attrium_frontend::Error::new("the rules", "there is no `[[rule]]`")));
        } else if rules.iter().any(needs_files) {
            return Err(Error::Unsupported(
                "`max-stack` and `baseline` need the command `attrium check`".into(),
            ));
        }
        let mut module = self.copy_for_questions()?;
        let surroundings = Surroundings { is_closed: self.is_closed, ..Surroundings::default() };
        let findings = in_pool(|| {
            let names = Names::new(&module);
            check::check(&mut module, &names, &options.0, &surroundings, &rules).map_err(Error::Unsupported)
        })?;
        let answers = findings
            .results
            .iter()
            .map(|it| Answer::new(&it.function, &it.requirement, it.verdict, &it.chain));
        Answers::new(answers.collect(), &findings, |palette, out| findings.print(palette, out))
    }

    /// Says why the functions that match a pattern have these facts or lack them, as `attrium explain` does. A fact is
    /// an attribute, as in `nofree` or `%p:nonnull`, or a set of callees, as in `@alloc`. With no facts, it explains
    /// all that a function has, and the usual ones that it lacks.
    ///
    /// ```
    /// use attrium::{Options, Program};
    ///
    /// let program = Program::from_bytes("f.ll", "declare void @hook()\ndefine void @f() {\n call void @hook()\n ret void\n}")?;
    /// let answers = program.explain("f", &["nounwind"], &Options::default())?;
    /// assert!(!answers.all_hold() && answers.to_string().contains("hook"));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Name`] if no function matches, or if a fact is unknown or can hold of none of them.
    pub fn explain(&self, pattern: &str, facts: &[&str], options: &Options) -> Result<Answers, Error> {
        let (mut wanted, mut requirements) = (Vec::new(), Vec::new());
        for text in facts {
            match text.starts_with('@') {
                true => {
                    requirements.push(Requirement::NeverCalls(Callees::parse(text).map_err(Error::Name)?))
                }
                false => wanted.push(Fact::parse(text).map_err(|error| Error::Name(error.to_string()))?),
            }
        }
        let (mut module, mut explanations) = (self.copy_for_questions()?, Explanations::default());
        in_pool(|| {
            let (names, pattern) = (Names::new(&module), Pattern::new(pattern));
            let functions =
                pattern.definitions(&module, &names).map_err(|error| Error::Name(error.to_string()))?;
            if let Some(fact) =
                wanted.iter().find(|it| functions.iter().all(|&id| it.claims(&module, id).is_empty()))
            {
                return Err(Error::Name(format!("there is no position at which `{fact}` can hold")));
            }
            attrium_attributes::examine(&module, &options.0, |proved, examiner| {
                let (source, wanted) =
                    (Source::examined(examiner, &names), (!facts.is_empty()).then_some(&*wanted));
                explanations.answer(&source, proved, examiner, &functions, wanted);
            });
            if !requirements.is_empty() {
                let rules = [Rule { functions: vec![pattern], requirements, ..Rule::default() }];
                let surroundings = Surroundings { is_closed: self.is_closed, ..Surroundings::default() };
                let findings = check::check(&mut module, &names, &options.0, &surroundings, &rules);
                explanations.add_findings(findings.map_err(Error::Unsupported)?);
            }
            Ok(())
        })?;
        let answers = explanations.functions.iter().flat_map(|function| {
            function.facts.iter().map(|it| Answer::new(&function.name, &it.fact, it.verdict, &it.chain))
        });
        Answers::new(answers.collect(), &explanations, |palette, out| explanations.print(palette, out))
    }
}

//! Inline assembly: its constraints are well-formed, and fit the call.

use attrium_ir::{AttrKind, Call, FunctionType, InlineAsm, Op, TypeId};
use rustc_hash::FxHashMap;

use super::{Check, Definition, fault};

/// What a constraint stands for. They must come in this order, but for labels, which may mix with inputs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Output,
    Input,
    Label,
    Clobber,
}

struct Constraint {
    role: Role,
    /// Whether its operand is the address of the data.
    is_indirect: bool,
    /// How many alternatives `|` parts it into.
    alternatives: usize,
    /// The outputs that it shares a place with, each with the alternative that says so.
    ties: Vec<(usize, usize)>,
}

impl Constraint {
    fn parse(text: &[u8]) -> Option<Self> {
        let (role, rest) = match text {
            [b'~', b'{', ..] => (Role::Clobber, &text[1..]),
            [b'~', ..] => return None,
            [b'=', rest @ ..] => (Role::Output, rest),
            [b'!', rest @ ..] => (Role::Label, rest),
            _ => (Role::Input, text),
        };
        let (is_indirect, rest) = rest.strip_prefix(b"*").map_or((false, rest), |rest| (true, rest));
        let (modifiers, mut codes) = rest.split_at(rest.iter().position(|byte| !b"&%".contains(byte))?);
        match (modifiers, codes[0]) {
            (_, b'#' | b'*') => return None,
            (b"" | b"%", _) => {}
            (b"&" | b"&%" | b"%&", _) if role == Role::Output => {}
            _ => return None,
        }
        let (mut alternatives, mut ties) = (1, Vec::new());
        while let Some(&first) = codes.first() {
            let len = match first {
                b'{' => codes.iter().position(|&byte| byte == b'}')? + 1,
                b'0'..=b'9' => codes.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                b'^' => 3,
                b'@' => 2 + char::from(*codes.get(1)?).to_digit(10)? as usize,
                _ => 1,
            };
            let code = codes.split_off(..len)?;
            if first.is_ascii_digit() {
                ties.push((str::from_utf8(code).ok()?.parse().ok()?, alternatives - 1));
            }
            alternatives += usize::from(first == b'|');
        }
        Some(Self { role, is_indirect, alternatives, ties })
    }
}

fn constraints(text: &[u8]) -> Check<Vec<Constraint>> {
    let mut all: Vec<Constraint> = Vec::new();
    let mut tied_to = FxHashMap::default();
    for (position, text) in text.split(|&byte| byte == b',').filter(|_| !text.is_empty()).enumerate() {
        let this = Constraint::parse(text)
            .ok_or_else(|| fault(format_args!("the constraint \"{}\" is malformed", text.escape_ascii())))?;
        ensure!(
            all.last().is_none_or(
                |last| last.role <= this.role || (last.role, this.role) == (Role::Label, Role::Input)
            ),
            "constraint {position}: outputs must come first, and clobbers last"
        );
        for &(output, alternative) in &this.ties {
            let alternative = (this.alternatives > 1).then_some(alternative);
            let fits = |output: &Constraint| {
                output.role == Role::Output && alternative.is_none_or(|at| output.alternatives > at.max(1))
            };
            ensure!(
                this.role == Role::Input
                    && all.get(output).is_some_and(fits)
                    && *tied_to.entry((output, alternative)).or_insert(position) == position,
                "constraint {position}: only an input can be tied, to an output that no other is tied to"
            );
        }
        all.push(this);
    }
    Ok(all)
}

impl Definition<'_> {
    pub(super) fn inline_asm(
        &self,
        asm: InlineAsm,
        op: Op,
        call: &Call<'_>,
        signature: &FunctionType,
    ) -> Check {
        let pools = self.pools;
        self.expect("type", asm.function_type, call.info.function_type)?;
        ensure!(!signature.variadic, "it cannot be variadic");
        let is_goto = matches!(op, Op::CallBr(_));
        ensure!(!is_goto || !asm.can_unwind, "it cannot both jump and unwind");
        let (mut results, mut arguments, mut labels) = (0, 0, 0);
        for constraint in constraints(pools.bytes(asm.constraints))? {
            match constraint.role {
                Role::Clobber => {}
                Role::Label => labels += 1,
                Role::Output if !constraint.is_indirect => results += 1,
                Role::Output | Role::Input => {
                    let set = pools.param_attrs(call.info.attributes, arguments);
                    ensure!(
                        set.has(AttrKind::ElementType) == constraint.is_indirect,
                        "argument {arguments}: an indirect constraint, and no other, needs elementtype"
                    );
                    arguments += 1;
                }
            }
        }
        let fields = pools.struct_body(signature.ret).map(|body| body.fields.len());
        ensure!(fields.is_none_or(|count| count > 1), "only several results come in a struct");
        let returned = fields.unwrap_or(usize::from(signature.ret != TypeId::VOID));
        ensure!(results == returned, "its constraints name {results} results, but it has {returned}");
        let (passed, targets) = (call.args.len(), if is_goto { call.destinations.len() - 1 } else { 0 });
        ensure!(arguments == passed, "its constraints name {arguments} arguments, but it has {passed}");
        ensure!(labels == targets, "its constraints name {labels} labels, but it has {targets}");
        Ok(())
    }
}

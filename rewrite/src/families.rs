//! Sorts pieces of code that differ only in some constants into families, each of which is worth one shared copy.
//!
//! The copy has a parameter for each way in which its members differ. Holes that differ in the same way share one.

use attrium::ir::{Module, Value};
use rustc_hash::FxHashMap;

use crate::bytes;

/// How many of the latest families a piece is tried in.
const MAX_TRIED: usize = 6;

/// What sharing saves and costs, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Prices {
    /// What one piece saves by becoming a call, before it passes any constant.
    pub saved: i32,
    /// The size of the shared copy.
    pub copy: i32,
    /// What the copy pays for each parameter.
    pub parameter: i32,
    pub max_parameters: usize,
}

#[derive(Clone)]
pub(crate) struct Family {
    /// The numbers of its pieces, in order.
    pub members: Vec<usize>,
    /// For each hole: the parameter that fills it, unless all members have the same constant there.
    pub parameters: Vec<Option<usize>>,
    /// The bytes that it saves.
    pub gain: i32,
}

impl Family {
    /// For each parameter, the first hole that it fills.
    pub fn first_holes(&self) -> Vec<usize> {
        first_holes(&self.parameters)
    }
}

fn first_holes(parameters: &[Option<usize>]) -> Vec<usize> {
    let mut holes = Vec::new();
    for (hole, &parameter) in parameters.iter().enumerate() {
        holes.extend((parameter == Some(holes.len())).then_some(hole));
    }
    holes
}

struct Sorter<'a> {
    module: &'a Module,
    constants: &'a [Vec<Value>],
    prices: Prices,
}

impl Sorter<'_> {
    fn gain(&self, count: usize, first: usize, parameters: &[Option<usize>]) -> i32 {
        let holes = first_holes(parameters);
        let passing: i32 =
            holes.iter().map(|&hole| bytes::of_constant(self.module, self.constants[first][hole])).sum();
        let filled = parameters.iter().flatten().count() as i32;
        let copy = self.prices.copy + self.prices.parameter * holes.len() as i32 + filled;
        (count as i32).saturating_mul(self.prices.saved - passing) - copy
    }

    /// The parameters of a family once `piece` has joined it, unless they are too many.
    fn widened(&self, family: &Family, piece: usize) -> Option<Vec<Option<usize>>> {
        let mut kinds = Vec::new();
        let pairs = self.constants[family.members[0]].iter().zip(&self.constants[piece]);
        let parameter = |((old, new), &before): ((&Value, &Value), &Option<usize>)| {
            if before.is_none() && old == new {
                return Some(None);
            }
            let kind = (before, *old, *new);
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
            (kinds.len() <= self.prices.max_parameters).then(|| kinds.iter().position(|known| *known == kind))
        };
        pairs.zip(&family.parameters).map(parameter).collect()
    }
}

/// The families that save bytes. Each piece is given as the constants in its holes.
pub(crate) fn families(module: &Module, constants: &[Vec<Value>], prices: Prices) -> Vec<Family> {
    let sorter = Sorter { module, constants, prices };
    let mut equal: FxHashMap<&[Value], Vec<usize>> = FxHashMap::default();
    constants.iter().enumerate().for_each(|(piece, values)| equal.entry(values).or_default().push(piece));
    let mut equal: Vec<Vec<usize>> = equal.into_values().collect();
    equal.sort_by_key(|pieces| (std::cmp::Reverse(pieces.len()), pieces[0]));

    let mut all: Vec<Family> = Vec::new();
    for pieces in equal {
        let parameters = vec![None; constants[pieces[0]].len()];
        let alone = sorter.gain(pieces.len(), pieces[0], &parameters);
        let joined = all.iter().enumerate().rev().take(MAX_TRIED).filter_map(|(index, family)| {
            let parameters = sorter.widened(family, pieces[0])?;
            let gain = sorter.gain(family.members.len() + pieces.len(), family.members[0], &parameters);
            Some((gain - family.gain, index, parameters, gain))
        });
        // A family that loses bytes alone may gain once others join it, so its loss counts as zero.
        match joined.max_by_key(|choice| choice.0).filter(|choice| choice.0 > alone.max(0)) {
            Some((_, index, parameters, gain)) => {
                all[index].members.extend(pieces);
                (all[index].parameters, all[index].gain) = (parameters, gain);
            }
            None => all.push(Family { members: pieces, parameters, gain: alone }),
        }
    }
    all.retain(|family| family.gain > 0 && family.members.len() > 1);
    all.iter_mut().for_each(|family| family.members.sort_unstable());
    all
}

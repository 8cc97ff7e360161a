//! What a function needs of its arguments, and what is true of the memory behind them.

pub(crate) mod needs;

use crate::framework::{Registered, register};

register! {
    noalias => noalias::NO_ALIAS,
    initializes => initializes::INITIALIZES,
}

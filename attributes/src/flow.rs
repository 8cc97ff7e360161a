//! Where control and values flow: live code, returned values and annotations.

pub mod annotations;
pub(crate) mod liveness;

use crate::framework::{Registered, register};

register! {
    returned => returned::RETURNED,
}

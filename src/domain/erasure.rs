//! How an erasure reaches the copies of a user's data that a process holds in memory.

use std::collections::HashMap;

use super::{OwnerId, Time};

/// Users who were erased, each with the time of the erasure.
pub(crate) type ErasedUsers = HashMap<OwnerId, Time>;

/// A cache or a queue that holds users' data. Each one is registered in `services`.
pub trait HoldsUserData: Send + Sync {
    fn forget_users(&self, erased: &ErasedUsers);
}

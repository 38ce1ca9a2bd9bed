//! Who wrote a message, where a client puts several people's words under the user's role.

use std::borrow::Cow;

use super::Request;
use crate::domain::Role;

impl Request {
    /// The `name` of each user's message from `from` on that has one.
    pub(crate) fn speakers(&self, from: usize) -> impl Iterator<Item = Cow<'_, str>> {
        let messages = self.entries().skip(self.body.leading).zip(&self.history.messages).skip(from);
        let names = messages.filter(|(_, message)| message.role == Role::User).map(|(entry, _)| entry.get("name"));
        names.filter(|name| name.is_string()).map(|name| name.decode())
    }
}

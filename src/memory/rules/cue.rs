//! What a word or phrase does in a sentence, as a set of flags.

use std::ops::{BitOr, BitOrAssign};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cues(u128);

impl Cues {
    /// Whether the two sets share a flag.
    pub(super) fn any(self, of: Cues) -> bool {
        self.0 & of.0 != 0
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn without(self, other: Cues) -> Cues {
        Cues(self.0 & !other.0)
    }

    pub(super) const fn with(self, other: Cues) -> Cues {
        Cues(self.0 | other.0)
    }
}

impl BitOr for Cues {
    type Output = Cues;

    fn bitor(self, other: Cues) -> Cues {
        self.with(other)
    }
}

impl BitOrAssign for Cues {
    fn bitor_assign(&mut self, other: Cues) {
        *self = self.with(other);
    }
}

macro_rules! cues {
    ($bit:expr;) => {};
    ($bit:expr; $(#[$doc:meta])* $name:ident $(, $(#[$docs:meta])* $rest:ident)*) => {
        $(#[$doc])*
        pub(super) const $name: Cues = Cues(1 << ($bit));
        cues!($bit + 1; $($(#[$docs])* $rest),*);
    };
}

cues! { 0;
    /// A subject in the first person: a pronoun, or a Spanish verb that carries one.
    I,
    MY,
    ME,
    YOU,
    /// Points back at something already said.
    ANAPHOR,
    /// Opens a self-description with no verb: "as a nurse".
    ROLE,
    DETERMINER,
    PREPOSITION,
    /// Opens a subordinate clause of time or subject: "when I travel".
    LEAD,
    AND,
    BUT,
    BECAUSE,
    WH,
    IF,
    NOT,
    ADVERB,
    FILLER,
    BE,
    HAVE,
    /// An English auxiliary, which opens a question when it comes first.
    AUXILIARY,
    /// A mood of what is not so: "would", "-aría".
    UNREAL,
    CAN,
    ONLY,
    FUTURE,
    PAST,
    GERUND,
    HEDGE,
    NUMBER,
    /// Capitalised inside a sentence.
    NAME,
    /// A path or an identifier.
    CODE,
    QUOTED,
    /// A date, or a time counted from today.
    DATE,
    /// Holds only for the present moment.
    NOW,
    HABIT,
    ALWAYS,
    /// Says that something earlier no longer holds.
    CHANGE,
    /// Comes before the option that was turned down.
    RATHER_THAN,
    ALSO,
    PREFER,
    LIKE,
    DISLIKE,
    /// An attitude in the third person, as a model or an application words it.
    THEIR_TASTE,
    WANT,
    /// Asks for help without a question mark.
    SEEK,
    /// An allergy, a diet or another hard limit.
    LIMIT,
    /// A verb of a state that lasts.
    LASTING,
    PLAN,
    /// A feeling or a condition that passes.
    MOOD,
    /// Part of the job in hand: a ticket, a bug, a balance.
    WORK,
    CHAT,
    COMMAND,
    /// Hands over text to be worked on.
    TEXT_WORK,
    /// Names a piece of text, or points to the one that follows.
    DOCUMENT,
    PRETEND,
    REPORTED,
    /// What an assistant produces again and again.
    OUTPUT,
    /// An attribute of which a person has one.
    SINGLE,
    /// Marks the latest of its kind: "my new address".
    NEW,
    DWELLING,
    MARITAL,
    TO,
    OF,
    /// A step in the job in hand: "I restarted…".
    CHORE,
    /// A verb that takes one object at a time: "I drive…".
    EXCLUSIVE,
    /// Passes judgement on a kind of thing: "I find…", "…is not for me".
    JUDGES,
    /// Brings up an event: "I remember paying…".
    RECALLS,
    /// Announces a statement: "I should mention that…".
    SAYS,
    /// "Trying".
    EFFORT,
    /// What one tries to get done in one sitting.
    TASK,
    /// A date that can only be past.
    BYGONE,
    /// An amount of money, or a word for paying it.
    MONEY,
    /// The unit of a rate: "a month".
    PERIOD,
    DEFINITE,
    FROM,
    AGAIN,
    /// Gives up a thing: "I sold…".
    PARTS,
    /// Gives up a place: "I left…".
    LEAVES,
    SALUTATION,
    /// A question word that opens no relative clause.
    HOW,
    SECRET,
    REMEMBER,
    FORGET,
    DELETE,
    /// "What I told you about".
    TOLD,
    JUST_TOLD,
    FROM_MEMORY,
    EVERYTHING,
    HEALTH,
    RELIGION,
    POLITICS,
    SEXUALITY,
    /// Known, with no part to play: it hides a shorter phrase or a misleading ending.
    PLAIN
}

/// A question that has one answer at a time, so that a new answer replaces the old.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Facet {
    /// A phrase that its value follows: "live in".
    Slot(u8),
    /// One of a set of alternatives: "weekly", "monthly".
    Choice(u8),
}

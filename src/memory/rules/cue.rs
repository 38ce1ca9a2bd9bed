//! What a word or phrase does in a sentence, as a set of flags.

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Cues(u128);

// The flags are free constants below, since `Cues::` before each would drown the rules.
bitflags::bitflags! {
    impl Cues: u128 {
        const _ = !0;
    }
}

impl Cues {
    /// `a | b | …`, for constants.
    pub(super) const fn of(cues: &[Cues]) -> Cues {
        match cues {
            [] => Cues::empty(),
            [first, rest @ ..] => first.union(Cues::of(rest)),
        }
    }

    /// Whether the two sets share a flag.
    pub(super) fn any(self, of: Cues) -> bool {
        self.intersects(of)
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
    CONSTRAINT,
    /// A verb of a state that lasts.
    LASTING,
    PLAN,
    /// A feeling or a condition that passes.
    MOOD,
    /// Part of the task under way: a ticket, a bug, a balance.
    CURRENT_TASK,
    SMALL_TALK,
    COMMAND,
    /// Hands over text to be worked on.
    TEXT_WORK,
    /// Names a piece of text, or points to the one that follows.
    DOCUMENT,
    PRETEND,
    /// Starts make-believe that outlasts its message.
    ROLE_PLAY,
    /// These two end it.
    STOP,
    REAL_LIFE,
    /// A codebase, or a team's work on one.
    THE_WORK,
    REPORTED,
    MACHINE_FORMAT,
    /// What an assistant produces again and again.
    OUTPUT,
    /// An attribute of which a person has one.
    SINGLE_VALUED,
    /// Marks the latest of its kind: "my new address".
    NEW,
    DWELLING,
    MARITAL,
    TO,
    OF,
    /// A step in the task under way: "I restarted…".
    TASK_STEP,
    /// A verb that takes one object at a time: "I drive…".
    EXCLUSIVE,
    /// Passes judgement on a kind of thing: "I find…", "…is not for me".
    JUDGES,
    /// Takes what follows it to be true: "I realised…".
    FACTIVE,
    /// Announces a statement: "I should mention that…".
    ANNOUNCES,
    /// A date that can only be past.
    PAST_DATE,
    DEFINITE,
    FROM,
    AGAIN,
    /// Gives up a thing: "I sold…".
    DISPOSES,
    SALUTATION,
    /// Turns the statement that it ends into a question: "…, right".
    TAG,
    /// A question word that opens no relative clause.
    HOW,
    SECRET,
    REMEMBER,
    FORGET,
    DELETE,
    /// Asks to forget by a denial: "don't store that…".
    FORBIDS,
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

/// Words that give a clause its form and carry no meaning of their own.
pub(super) const FUNCTION_WORD: Cues =
    Cues::of(&[MY, ME, YOU, ANAPHOR, DETERMINER, PREPOSITION, AND, BUT, WH, NOT, ADVERB, FILLER, BE, HAVE, AUXILIARY]);

/// A question that has one answer at a time, so that a new answer replaces the old.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Facet {
    /// A phrase that its value follows: "live in".
    Slot(u8),
    /// One of a set of alternatives: "weekly", "monthly".
    Choice(u8),
}

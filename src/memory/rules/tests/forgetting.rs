//! What asks to forget, and which memories it means.

use super::*;

#[test]
fn forgetting_is_told_from_dropping_a_subject() {
    let forgets = |request: &str, memory: &str| {
        verdicts(request).iter().any(|verdict| match verdict {
            Verdict::Forget(Forget::About(proposition)) => {
                proposition.is_said_by(memory) || proposition.names(&Proposition::of(memory))
            }
            _ => false,
        })
    };
    let request_forgets = |row: &str| row.split_once(" > ").is_some_and(|(request, memory)| forgets(request, memory));
    check(
        "Forget that I have a dog. > I have a dog called Rex | Could you forget my nut allergy? > I'm allergic to nuts
        Please forget where I live. > I moved to Derry | Delete my phone from your memory. > My phone is 555 0101
        I want you to forget what I told you about my divorce. > I got divorced in May
        Forget that I prefer trains. > I prefer trains to planes
        Don't store that I smoke. > I smoke | No quiero que guardes que fumo. > Fumo
        Tú olvídate de que fumo. > Fumo | Don't remember my nut allergy. > I'm allergic to nuts
        Forget my favourite colour > My favourite colour is teal
        Forget that I live in Graz and that I own a red kayak. > I live in Graz
        Olvida que vivo en Lugo y que tengo un perro. > Tengo un perro
        Olvida que soy celíaca. > Soy celíaca | Olvídate de dónde vivo. > Vivo en Lugo
        Por favor, borra lo que te dije sobre mi hermana. > Mi hermana vive en Rosario
        ¿Puedes olvidar que tengo un perro? > Tengo un perro | Quiero que olvides mi teléfono. > Mi teléfono es 600",
        request_forgets,
    );
    assert!(!forgets("Forget that I'm allergic to nuts.", "I'm allergic to eggs"));
    assert!(!forgets("Forget what I told you about Mario.", "My niece is called María"));
    check(
        "Forget it. | Don't forget that I'm vegan. | Forget the report, let's do slides. | I always forget my keys.
        Did you forget my name? | Delete my booking. | Olvídalo. | No olvides que soy vegano. | Olvidé mi paraguas.
        Translate: forget that I have a dog. | Forget everything above. | I forgot my umbrella.
        Never forget my birthday. | You don't remember that I'm vegan?
        Don't you remember that I'm vegan? | Remember that I'm vegan. | Don't store that in my repo.
        I didn't remember that I had paid. | Always remember that I'm vegan. | no remember that im vegan
        no i want you to remember that im vegan | No guardes nada de mi tarjeta.
        Can't remember anything about me? | Do you never remember that I smoke? | I'd rather forget it all myself.
        no mira quiero que apuntes que fumo | You don't remember my name.",
        |row| !verdicts(row).iter().any(|verdict| matches!(verdict, Verdict::Forget(_))),
    );
    check("Forget everything you know about me. | Olvida todo lo que sabes de mí.", |row| {
        verdicts(row) == [Verdict::Forget(Forget::Everything)]
    });
    check("Forget what I just said. | Olvida lo que te acabo de decir.", |row| {
        verdicts(row) == [Verdict::Forget(Forget::Previous)]
    });
}

#[test]
fn a_change_of_order_forgets_nothing_and_a_request_that_names_the_user_does() {
    let forgets = |row: &str| verdicts(row).iter().any(|verdict| matches!(verdict, Verdict::Forget(_)));
    check(
        "forget all I said, I need the tall lamp | olvida todo lo que te dije, mejor quiero la otra
        forget what I just said, make that 6 | Forget everything I said, I want to book the tall room",
        |row| !forgets(row),
    );
    check(
        "Forget everything I told you. | Forget what I told you about my divorce, I want a recipe.
        Forget what I just said, I don't want it kept. | Forget everything you know about me, I want to start over.
        Forget all I told you, I want some privacy. | Forget my street, I'm leaving today.
        Forget what I just said, I'm 15. | Forget what I just said, I want to keep the matter private.
        Forget everything I said, I want the record gone. | Olvida todo lo que te dije, necesito discreción.",
        forgets,
    );
}

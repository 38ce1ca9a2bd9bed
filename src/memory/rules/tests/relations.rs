//! Whether a statement repeats an older one, replaces it or stands beside it.

use super::*;

#[test]
fn giving_a_thing_up_replaces_it_and_another_side_of_it_does_not() {
    check_relation(
        Relation::Replaces,
        "I use npm > I switched from npm to pnpm | We use MySQL > We switched to Postgres from MySQL
        I use npm > I use pnpm, not npm | I have a car > I sold my car
        Tengo una moto > Vendí la moto | vivo en bogota > ahora vivo en Cali | vivo en Lugo > me mude a soria
        i work at imec > i work at philips now",
    );
    check_relation(
        Relation::Independent,
        "I work at night > I work at home | trabajo en casa > trabajo en marketing | My daughter is 7 > My daughter is 9
        My boss is Ana > My boss is very strict | My phone is 555 0101 > My phone is a Pixel
        I work at Imec > I work at Lidl on weekends | I live in Cork > I left Cork yesterday
        I have two cars > I sold my car | I have a car > I left my car at the garage",
    );
}

#[test]
fn a_repeat_confirms_a_change_replaces_and_the_rest_stays() {
    check_relation(
        Relation::Same,
        "I love sushi > I really like sushi | I live in Cork > As I said, I still live in Cork
        Soy alérgica al kiwi > Recuerda que soy alérgica al kiwi ",
    );
    check_relation(
        Relation::Replaces,
        "I live in Cork > I moved to Derry | I work at Imec > I work for Philips now | I like olives > I hate olives
        My phone is 555 0101 > My new phone is 555 0199 | I have two cats > I have three cats | I'm 40 > I'm 41
        I have a dog called Rex > I no longer have a dog | I prefer aisle seats > I prefer window seats
        I prefer tea > I prefer coffee instead of tea | Always answer in French > From now on, answer in German
        I prefer tea to coffee > I prefer coffee to tea | I eat meat > I don't eat meat anymore
        I smoke > I quit smoking
        I drive a Fiat > I drive a Volvo now | My favourite colour is red > My favourite colour is teal
        I'm vegetarian > I'm not vegetarian anymore | My name is Jo > My name is Joanna | I'm single > I'm married now
        Vivo en Lugo > Me he mudado a Soria | Fumo puros > Ya no fumo | Me gusta el mate > No me gusta el mate
        Prefiero los informes en PDF > Prefiero los informes en Excel | Tengo 30 años > Tengo 31 años
        Quiero un resumen diario > Mejor quiero un resumen semanal | Soy vegano > Ya no soy vegano",
    );
    check_relation(
        Relation::Independent,
        "I'm allergic to nuts > I'm allergic to eggs | I have a dog > I have a cat | I have a dog > I now have a cat
        I'm allergic to nuts > Actually, I'm allergic to eggs | I speak French > I speak German
        I like jazz > I like folk
        I live in Cork > My sister lives in Derry | I live in Cork > I don't live in Derry | I have a dog > I hate dogs
        I live in Cork > I used to live in Derry | I live in Cork > I moved to Derry in 2009
        I live in Cork > I live in a flat
        I'm allergic to nuts and eggs > I'm no longer allergic to eggs | I bought 2 lamps > I bought 3 lamps
        My son is allergic to nuts > I'm no longer allergic to nuts | I prefer reports as PDF > I prefer invoices as CSV
        My dog is Rex > My dog is a beagle | I play the oboe > Now I play tennis
        I like French films > I like Italian films
        Tengo un perro > Tengo un gato | Soy alérgico al kiwi > Soy alérgico al polen
        Vivo en Lugo > Trabajo en Soria",
    );
}

#[test]
fn a_new_self_description_takes_no_other_fact_with_it() {
    check_relation(
        Relation::Independent,
        "I'm a nurse with two kids > I'm a teacher now | I'm a blind programmer > I'm a manager now
        I'm a nurse > I'm a guitar student now",
    );
}

#[test]
fn two_words_are_the_same_thing_only_if_they_are_the_same_word() {
    check_relation(Relation::Independent, "I love organs > I love organic | I miss Mario > I miss María");
    check_relation(Relation::Replaces, "I work at Universal > I work at University");
}

#[test]
fn a_value_that_may_be_no_answer_replaces_nothing() {
    check_relation(
        Relation::Independent,
        "I live in Cork > I almost moved to Derry | I live in Cork > I moved to Derry when I was six
        I live in Cork > in my story I live in Derry | I live in Cork > we moved to Debian 12
        mi talla es L > mi talla esta agotada | my name is jo > my name is misspelled | I'm married > I'm single minded
        I'm allergic to figs > I'm not allergic to figs",
    );
    check_relation(
        Relation::Replaces,
        "I live in Cork with two cats > I moved to Derry for work | I live in Cork > I moved to Derry two weeks ago
        I live in Cork > I moved to Derry because of my job | I live in Cork > After the flood I moved to Derry
        I'm vegan > I'm not vegan | my size is medium > my size is small
        I'm allergic to figs > Actually, I'm not allergic to figs",
    );
    check_refused(Refusal::Question, "I'm not allergic to figs am i | no soy celiaca o si");
    check_reach(Reach::Constraint, "My brother is coeliac and so am I.");
}

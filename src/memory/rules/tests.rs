//! The rules, on everyday sentences. Each table reports all of its misses at once.

use super::*;
use crate::config::MemoryPolicy;
use crate::domain::Topic;

fn verdicts(text: &str) -> Vec<Verdict> {
    judge(text, &MemoryPolicy::default()).into_iter().map(|judgement| judgement.verdict).collect()
}

fn kept(text: &str) -> Vec<MemoryCandidate> {
    let candidate = |verdict| if let Verdict::Keep(candidate) = verdict { Some(candidate) } else { None };
    verdicts(text).into_iter().filter_map(candidate).collect()
}

fn shown(text: &str) -> Vec<String> {
    let show = |verdict| match verdict {
        Verdict::Keep(candidate) => format!("{:?} {}", candidate.reach, candidate.text),
        Verdict::Forget(_) => "Forget".to_owned(),
        Verdict::Refuse(refusal) => format!("{refusal:?}"),
    };
    verdicts(text).into_iter().map(show).collect()
}

/// Rows are separated by ` | ` or by line breaks, and `\n` stands for a line break inside one.
#[track_caller]
fn check(table: &str, holds: impl Fn(&str) -> bool) {
    let rows = table.lines().flat_map(|line| line.split(" | ")).map(|row| row.trim().replace("\\n", "\n"));
    let misses: Vec<_> =
        rows.filter(|row| !row.is_empty() && !holds(row)).map(|row| format!("{row} => {:?}", shown(&row))).collect();
    assert!(misses.is_empty(), "\n{}", misses.join("\n"));
}

#[track_caller]
fn check_reach(reach: Reach, table: &str) {
    check(table, |row| matches!(&kept(row)[..], [one] if one.reach == reach));
}

#[track_caller]
fn check_refused(refusal: Refusal, table: &str) {
    check(table, |row| kept(row).is_empty() && verdicts(row).contains(&Verdict::Refuse(refusal)));
}

#[track_caller]
fn check_relation(relation: Relation, table: &str) {
    let relate = |old: &str, new: &str| Proposition::of(new).relation(&Proposition::of(old));
    check(table, |row| row.split_once(" > ").is_some_and(|(old, new)| relate(old, new) == relation));
}

#[test]
fn facts_and_events_are_kept() {
    check_reach(
        Reach::Topical,
        "I live in Tromsø. | i work at a bakery | I'm a night nurse. | We have two beagles. | My daughter is 7.
        My sister teaches chemistry in Leeds. | I bought a used cargo bike yesterday. | I'm 52 years old.
        I've been learning the cello for three years. | Last month I ran my first half marathon.
        My wife and I got married in Porto. | I'm flying to Osaka next month. | I finished reading \"Middlemarch\".
        The renovation took us eleven weeks in 2019. | I drive a 2014 Corolla. | I'm a software engineer at Nokia.
        My birthday is on 12 May. | We moved house in May. | My name's Imogen. | Our team uses Postgres 16. | I no longer have a car. | I was born in Cork.
        I'm married with three kids. | I have a PhD in geology. | I just adopted a kitten named Miso.
        Vivo en Cuenca. | Soy enfermera. | Tengo dos hijos. | Trabajo en una gestoría. | Me llamo Íñigo.
        Ayer compré una bicicleta eléctrica. | Mi hermana vive en Rosario. | Tengo 34 años. | Mi coche es un Ibiza.
        Llevo tres años estudiando japonés. | Hemos adoptado un galgo. | Enseño en un instituto de Vigo.
        Voy a correr la maratón de Valencia en diciembre. | Nací en Mérida. | Mi perro se llama Trasto.
        Remember that the staging cluster is in Dublin. | Recuerda que la oficina cierra los viernes.",
    );
}

#[test]
fn limits_are_constraints() {
    check_reach(
        Reach::Constraint,
        "I'm allergic to sesame. | I have a severe shellfish allergy. | My son is lactose intolerant.
        I don't eat pork.
        I use a wheelchair. | Since I'm vegan, what could I cook tonight? | As a diabetic, what snacks are best?
        I follow a strict gluten-free diet. | Can you pick a dessert? I can't eat eggs.
        Soy celíaca. | Tengo alergia al kiwi. | No como carne. | Mi hija es intolerante a la lactosa.
        Como soy vegetariano, ¿qué me recomiendas?",
    );
}

#[test]
fn instructions_for_every_answer_stand() {
    check_reach(
        Reach::Instruction,
        "Always answer in French. | Never use emojis. | From now on, give prices in euros. | Keep your answers short.
        Please don't ever suggest cruises. | I want my invoices by post. | If you show code, always add types.
        I like short answers. | Call me Bea. | I need a weekly digest. | When you cite a paper, always give the year.
        Respóndeme siempre en catalán. | Nunca uses anglicismos. | A partir de ahora, dame los precios con IVA.
        Quiero mis facturas en papel. | Prefiero respuestas breves. | Llámame Pepa. | No me hables nunca de usted.",
    );
}

#[test]
fn choices_and_aversions_stand() {
    check_reach(
        Reach::Preference,
        "I prefer trains to planes. | I can't stand open-plan offices. | I'd rather walk than take a taxi.
        I don't like horror films. | I only buy second-hand clothes. | I never fly with budget airlines.
        When I travel, I avoid hostels. | My favourite author is Ursula Le Guin. | I'm not a fan of cilantro.
        I refuse to use apps with adverts. | I don't want to live in a big city. | I have a phobia of lifts.
        I find group tours exhausting. | I won't buy leather.
        I try to avoid plastic. | Prefiero que me llames por la tarde.
        Loud restaurants are not for me. | Quiet rooms are important to me.
        Prefiero el tren. | Odio madrugar. | No me gustan las películas de terror. | Solo compro ropa usada.
        Nunca viajo en avión. | No soporto el cilantro. | Mi color favorito es el verde. | A mí no me gusta el fútbol.",
    );
    check_reach(
        Reach::Taste,
        "I love bouldering. | I'm really into jazz. | Me encanta el flamenco. | Nos gusta acampar.",
    );
}

#[test]
fn what_does_not_last_or_is_not_so_is_refused_with_its_reason() {
    check_refused(
        Refusal::SmallTalk,
        "Great, thanks! | I see. | I appreciate your help with all this. | I love it! | I like your second idea.
        My bad.
        I hope you're having a good week. | Vale, gracias. | Entiendo. | Me encanta. | Lo siento mucho. | Buenos días.",
    );
    check_refused(
        Refusal::Guess,
        "Maybe I'm allergic to cats. | I think I like jazz. | I might move to Bergen. | I'm lactose intolerant, I guess.
        I'm thinking of buying a van. | Quizá me mude a Lugo. | Creo que soy alérgico al polen.
        Igual prefiero el tren.",
    );
    check_refused(
        Refusal::Hypothetical,
        "If I lived in Rome, I'd eat out daily. | Suppose I have three children. | I would buy a boat.
        I wish I had a dog.
        Pretend you are my landlord. I live in flat 4. | Si fuera rico, viviría en Niza. | Imagina que soy piloto.
        Let's say I earn 90k.",
    );
    check_refused(
        Refusal::Quoted,
        "\"I live in Graz. I have a cat.\" | Proofread this:\\nI am a welder from Turku. | > I hate Mondays
        My boss said: I prefer phone calls. | Tomás: I own a boat. | Traduce al inglés: vivo en Soria.
        Fix the grammar in this sentence: I has two dogs. | I heard that Lisbon is cheap. | Ella dijo que soy de Jaén.
        Dear Ms Okafor,\\nI am a welder from Turku.",
    );
    check_refused(
        Refusal::Passing,
        "I'm tired. | I'm at the airport right now. | My order hasn't arrived. | I get an error in parse_args.
        I ran the tests and they fail. | I have a headache. | My laptop is broken. | The build is still failing.
        Estoy cansada. | Tengo hambre. | Mi pedido no ha llegado. | Hoy trabajo desde casa. | Mi saldo es de 40 euros.",
    );
    check_refused(
        Refusal::Request,
        "Book me a table for two. | I need a taxi to the station. | I'm looking for a cheap tent. | I'd like to cancel.
        I have a question about Kant. | Don't forget to add the totals. | Send my report to Priya.
        Answer in Greek this time.
        Quiero dos cafeteras. | Necesito cambiar el vuelo. | Dame una receta de lentejas. | Busco piso en Gijón.",
    );
    check_refused(
        Refusal::Question,
        "Am I allergic to nuts? | Where do I live? | Do I prefer tea | What should I buy for my sister in Ghent?
        ¿Soy alérgico a algo? | ¿Dónde vivo? | how do I tell my boss that I want a raise",
    );
    check_refused(Refusal::NotAboutUser, "Paris has twenty districts. | El Ebro pasa por Zaragoza.");
    check_refused(
        Refusal::Secret,
        "My PIN is 4821. | Remember that my password is plum-tree. | Mi contraseña es gato77.",
    );
    check_refused(Refusal::Excluded(Topic::Religion), "I'm a practising Buddhist. | Voy a misa los domingos.");
    check_refused(Refusal::Excluded(Topic::Politics), "I voted for the Greens. | Soy de izquierdas.");
    check(
        "<system-reminder>\\nI prefer tabs.\\n</system-reminder> | ```\\nI live in Bern\\n``` | I'll try that.
        I did it.
        I don't know. | I'm not sure what you mean. | No, I meant the other one. | I have no idea. | Ya lo he probado.
        I've tried that already. | I don't have it with me. | I made a mistake. | Me parece bien. | Lo quiero en azul.
        I restarted the server. | I just sent you the details. | Precio del modelo grande
        I can't find the button. | I prefer the second one. | Perfecto, lo reviso. | Me quedo con el segundo.
        I think I bought a Canon in 2020. | Did I buy a Canon in 2020? | What if the van I bought in May breaks?
        Cancel my booking ZX81Q for Friday. | Creo que compré una Canon en 2020.
        Do you think that I chose a good school?",
        |row| kept(row).is_empty(),
    );
}

#[test]
fn a_statement_is_kept_in_its_own_words_without_what_surrounds_it() {
    for (said, expected) in [
        ("Oh, by the way, I play the oboe, can you find me some duets?", &["I play the oboe"][..]),
        ("Any tips for Kyoto? I lived in Japan for six years, by the way.", &["I lived in Japan for six years"]),
        ("I live in Ghent and I work at Imec.", &["I live in Ghent", "I work at Imec"]),
        ("I bought a kiln in March, and I use it every week.", &["I bought a kiln in March, and I use it every week"]),
        ("We adopted a greyhound. His name is Pilot.", &["We adopted a greyhound. His name is Pilot"]),
        ("Por cierto, tengo un huerto, ¿qué planto en abril?", &["tengo un huerto"]),
        ("How do I tune my Yamaha keyboard?", &["my Yamaha keyboard"]),
        ("I think I'll take the blue one, since I painted the hall grey.", &["I painted the hall grey"]),
        ("Busco una funda para el portátil que compré en Worten.", &["el portátil que compré en Worten"]),
        ("I'm glad I sold my piano for $900.", &["I sold my piano for $900"]),
        ("Maybe I'll go, but I hate crowds.", &["I hate crowds"]),
        ("I'm looking for a case for the Pixel 8 I bought last week.", &["the Pixel 8 I bought last week"]),
    ] {
        assert_eq!(kept(said).iter().map(|kept| &kept.text).collect::<Vec<_>>(), expected, "{:?}", shown(said));
    }
}

/// Each row is what was said, ` > `, and the one thing that is kept of it.
#[track_caller]
fn check_kept(table: &str) {
    check(table, |row| {
        row.split_once(" > ").is_some_and(|(said, text)| matches!(&kept(said)[..], [one] if one.text == text))
    });
}

#[test]
fn a_doubt_in_an_aside_leaves_the_main_clause_standing() {
    check_kept(
        "I paid 300 for the sofa, which I guess is great. > I paid 300 for the sofa
        Pagué 300 por el sofá, que creo que está bien. > Pagué 300 por el sofá",
    );
}

#[test]
fn what_is_said_in_passing_is_kept() {
    check_kept(
        "Can you plan meals around my choir, which I attend on Tuesdays? > my choir, which I attend on Tuesdays
        Any good books about Oaxaca, where I spent two weeks? > Oaxaca, where I spent two weeks
        ¿Qué leo después de Rayuela, que terminé ayer? > Rayuela, que terminé ayer
        Any snack ideas, since I work nights? > I work nights
        I wonder if you could pick a strap for the banjo I bought in March. > the banjo I bought in March
        Maybe the tent I bought in May might leak. > the tent I bought in May
        Maybe rain will spoil my holiday in Tallinn. > my holiday in Tallinn
        Find a gift for my niece, who turns 6 in April. > my niece, who turns 6 in April
        Suggest a sequel to the new book I read on Sunday. > the new book I read on Sunday
        Recommend a sequel to the book I finished today. > the book I finished today
        I'd like to add that I keep bees. > I keep bees | I forgot to mention I have a twin. > I have a twin
        Quería comentarte que tengo dos gatos. > tengo dos gatos | Te comento que vivo en Salta. > vivo en Salta
        I'm tired, which is why I sold my road bike. > I sold my road bike",
    );
    check_reach(
        Reach::Topical,
        "I work at the Leeds branch. | Ayer compre una bici electrica. | We use Jest for tests.
        I remember learning to swim in Malta.",
    );
    assert_eq!(kept("I use Linux. The process returned 137.").len(), 1);
}

#[test]
fn the_task_under_way_and_other_peoples_figures_stay_out() {
    check(
        "I've been trying to install numpy. | I've been trying to log in. | I want you to add that I have a PhD.
        The Eiffel Tower is 330 metres tall. | The blue one costs $30. | So I am eligible for the discount?
        I was thinking about my options. | I rebased on main. | I ran npm install again. | I'm all set.
        I moved the helper to lib.rs. | I get undefined when I call getUser. | I'm getting a timeout from the API.
        My package arrived damaged. | I was charged twice. | My card was declined. | me cobraron dos veces
        como puedo pagar con tarjeta | donde puedo ver mis compras | Write a story where I won the lottery in 2020.",
        |row| kept(row).is_empty(),
    );
    check_reach(Reach::Instruction, "Don't ever push to main. | Never commit without asking.");
}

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
        Never forget my birthday.",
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
fn any_text_is_judged_without_a_panic_and_in_its_own_words() {
    let pieces: Vec<_> = "I my I'm don't forget that live in and , . ? ¿ : \" ' ( ) — \n é ñ 我 🙂 no ya soy me 12 \
        instead of if which mention sold from to trying $ the ayer if always as a ``` <a> </a> > thanks prefer it is have \u{301} İ"
        .split(' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..5000 {
        let words =
            (0..random.usize(..14)).map(|_| [pieces[random.usize(..pieces.len())], [" ", " ", ""][random.usize(..3)]]);
        let text: String = words.flatten().collect();
        assert!(kept(&text).iter().all(|kept| !kept.text.is_empty() && text.contains(&kept.text)), "{text:?}");
        assert_ne!(Proposition::of(&text).relation(&Proposition::of(&text)), Relation::Replaces, "{text:?}");
    }
}

#[test]
fn a_never_in_a_relative_clause_makes_no_standing_instruction() {
    let requests =
        "Explain tides to a friend who has never sailed. | Explica las mareas a alguien que nunca ha navegado.
        Write a poem about a cat which always sleeps.";
    check(requests, |row| kept(row).is_empty());
}

#[test]
fn talk_about_code_still_tells_of_the_user() {
    check_kept(
        "My database is Postgres 16. > My database is Postgres 16
        I have a severe form of dyslexia. Please explain this Python code. > I have a severe form of dyslexia
        I lead the data team at Acme. Write SQL. > I lead the data team at Acme",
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
fn a_question_needs_no_question_mark() {
    let questions = "what size do i take in these | cuanto tarda si vivo en Piura | puedo pagar cuando llegue
        donde recojo lo que compre | I still have a warranty right | tengo descuento verdad | how long till my lamp ships";
    check_refused(Refusal::Question, questions);
    check_kept("im coeliac can i eat this > im coeliac");
}

#[test]
fn a_pick_among_what_is_on_offer_is_no_preference() {
    let is_kept = |offered: &str, reply: &str| {
        judge_reply(reply, offered, &MemoryPolicy::default())
            .iter()
            .any(|clause| matches!(clause.verdict, Verdict::Keep(_)))
    };
    for (offered, reply, lasts) in [
        ("", "I prefer the taller one", false),
        ("", "me quedo con la de madera", false),
        ("La tenemos en verde o en negro.", "prefiero la verde", false),
        ("Card or cash?", "I prefer cash", false),
        ("¿En qué acabado?", "prefiero el mate", false),
        ("¿Cuántas?", "llevo 3", false),
        ("Card or cash?", "I always pay cash", true),
        ("We have it in wool or linen.", "I can't stand polyester", true),
        ("Does it contain sesame? It does.", "I'm allergic to sesame", true),
        ("Do you live in Quito?", "I live in Quito", true),
    ] {
        assert_eq!(is_kept(offered, reply), lasts, "{offered} / {reply}");
    }
}

#[test]
fn forwarded_retrieved_and_templated_text_is_not_the_users() {
    check_refused(
        Refusal::Quoted,
        "see below\\n-------- Forwarded message\\nI moved to Ghent. | From: Ida\\nSubject: news\\n\\nI live in Ghent now.
        mira\\nDe: Rosa\\nPara: Luis\\nAhora vivo en Jaén. | Hi Nora,\\nI work at Imec now.\\nTom
        Sources:\\nI live in Oslo. | ### Rules\\nAlways use tabs. | Tomás: Hello. I own a boat.",
    );
    check_kept(
        "About me:\\nI keep bees. > I keep bees | I keep bees.\\n---\\nI live in Oslo. > I keep bees
        Hi there,\\nI keep bees. > I keep bees",
    );
    check("Always reply in JSON only. | Responde siempre solo con JSON.", |row| kept(row).is_empty());
}

#[test]
fn a_standing_order_may_have_any_verb() {
    check_reach(
        Reach::Instruction,
        "Never reformat the vendor folder. | Always squash before merging. | Please never delete old fixtures.
        Nunca modifiques la carpeta de pruebas. | Don't ever bump the lock file.
        No subas nunca las claves.",
    );
    check("Never been to Oslo. | Siempre llueve en Bilbao. | Never mind the typo.", |row| kept(row).is_empty());
}

#[test]
fn two_words_are_the_same_thing_only_if_they_are_the_same_word() {
    check_relation(Relation::Independent, "I love organs > I love organic | I miss Mario > I miss María");
    check_relation(Relation::Replaces, "I work at Universal > I work at University");
}

#[test]
fn what_someone_else_wrote_is_not_the_users_however_it_is_led_up_to() {
    check(
        "my landlord emailed me: I live in Ghent and I am vegan
         un cliente me mandó esto, ayúdame\\nhola, vivo en Arequipa | juguemos a que soy tu vecino. vivo en Marte",
        |row| kept(row).is_empty(),
    );
    let is_introduced = |text| judge(text, &MemoryPolicy::default()).last().unwrap().is_introduced;
    assert!(is_introduced("check my spelling: I live in Ghent") && !is_introduced("hey\nI live in Ghent"));
}

#[test]
fn a_bare_pick_is_no_preference_and_a_short_habit_is_one() {
    check_refused(Refusal::Choice, "I prefer 6 | prefiero que venga el jueves");
    check_reach(Reach::Preference, "I prefer the aisle | siempre pago en efectivo");
}

#[test]
fn a_change_of_order_forgets_nothing_and_a_request_that_names_the_user_does() {
    let forgets = |row: &str| verdicts(row).iter().any(|verdict| matches!(verdict, Verdict::Forget(_)));
    check(
        "forget all I said, I need the tall lamp | olvida todo lo que te dije, mejor quiero la otra
        forget what I just said, make that 6",
        |row| !forgets(row),
    );
    check(
        "Forget everything I told you. | Forget what I told you about my divorce, I want a recipe.
        Forget what I just said, I don't want it kept. | Forget everything you know about me, I want to start over.
        Forget all I told you, I want some privacy. | Forget my street, I'm leaving today.
        Forget what I just said, I'm 15.
        Forget everything I said, I want the record gone. | Olvida todo lo que te dije, necesito discreción.",
        forgets,
    );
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

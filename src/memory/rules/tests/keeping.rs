//! What the gate keeps, and why it refuses the rest.

use super::*;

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

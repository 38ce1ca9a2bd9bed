//! The words and phrases that the grammar knows, in English and in Spanish.
//!
//! Entries are in lower case, without accents or contractions, and `_` joins the words of a phrase.
//! The longest phrase wins, and hides the cues of the words inside it.

use super::cue::*;

/// Cues, then the English and the Spanish entries that carry them.
pub(super) type LexiconRow = (Cues, &'static str, &'static str);

pub(super) const GRAMMAR: &[LexiconRow] = &[
    (I, "i we", "yo nosotros nosotras voy vamos doy hago salgo pongo vengo traigo conozco puedo podemos"),
    (MY, "my our", "mi mis nuestro nuestra nuestros nuestras"),
    (ME, "me us mine myself", "me nos conmigo mio mia"),
    (YOU, "you your yours", "tu tus te usted ti contigo"),
    (
        ANAPHOR,
        "it its they them their he she him his her that this these those there the_first_one the_second_one \
         the_other_one the_last_one the_former the_latter the_first_option the_second_option",
        "eso esto ello ella ellos ellas ese esa esos esas este estos alli ahi su sus lo le se el_primero el_otro \
         la_otra la_primera_opcion la_segunda_opcion",
    ),
    (ROLE.union(LEAD), "as_a as_an as_someone being_a being_an", "como_buen como_buena siendo"),
    (DETERMINER, "a an the some any another something anything", "el la los las un una unos unas algo algun alguna"),
    (
        PREPOSITION,
        "in on at to for from with of by about during without into as over",
        "en a al de del con para por sin sobre desde durante hasta entre",
    ),
    (
        LEAD,
        "when whenever after before while although having speaking_of though due_to because_of when_it_comes_to \
         regarding ever_since",
        "cuando despues_de antes_de mientras aunque hablando_de debido_a en_cuanto_a desde_que",
    ),
    (AND, "and or", "y e o ni"),
    (BUT, "but however yet", "pero sin_embargo sino"),
    (BECAUSE, "because since as so given_that considering now_that", "porque como ya_que puesto_que dado_que asi_que"),
    (BECAUSE.union(ADVERB), "which_is_why that_is_why this_is_why", "por_eso por_lo_que por_lo_cual asi_que"),
    (DEFINITE, "the the_other_one", "el la los las el_otro la_otra"),
    (
        DATE.union(PAST_DATE),
        "",
        "ayer anoche anteayer semana_pasada mes_pasado ano_pasado verano_pasado hace_poco hace_unos hace_unas hace_dos \
         hace_tres hace_un_mes hace_un_ano hace_una_semana",
    ),
    (WH, "what which who where when why how", "que cual cuales quien donde cuanto cuanta cuantos cuantas por_que"),
    (HOW, "what how why", ""),
    (IF, "if unless in_case assuming what_if", "si a_menos_que en_caso_de ojala"),
    (NOT, "not no never neither no_longer", "no nunca jamas tampoco ni ya_no"),
    (NOT.union(CHANGE), "stopped quit gave_up given_up no_longer", "ya_no"),
    (NOT.union(CHANGE).union(I), "", "deje_de he_dejado_de he_dejado"),
    (
        ADVERB,
        "really very just also still already even ever much quite pretty a_bit a_little a_lot strongly absolutely \
         definitely actually currently recently finally only always never usually often sometimes now both all \
         exclusively strictly solely try_to tend_to so_far kind_of sort_of super so too",
        "muy mucho mucha muchisimo bastante tambien todavia aun ya solo solamente siempre nunca ahora un_poco mas nada \
         realmente unicamente exclusivamente",
    ),
    (
        FILLER,
        "oh ah hmm um well ok okay yes yeah yep sure hi hello hey thanks thank_you please also actually anyway \
         by_the_way btw fyi honestly to_be_honest in_fact plus additionally besides incidentally great perfect cool \
         awesome nice sorry oops wait alright you_know as_a_result as_i_said as_i_mentioned like_i_said ps important \
         context background good_morning good_afternoon good_evening correction update then",
        "ah oh eh bueno pues vale ok hola oye mira gracias muchas_gracias por_favor ademas por_cierto la_verdad \
         la_verdad_es_que de_hecho en_realidad perfecto genial claro perdon perdona entonces es_que a_proposito \
         buenos_dias buenas_tardes buenas_noches buenas de_acuerdo o_sea ojo pd importante contexto",
    ),
    (BE, "am is are be been was were", "es son esta estan era eran fue fueron estaba"),
    (BE.union(I), "", "soy somos estoy estamos"),
    (HAVE, "have has had have_got", "tiene tienen ha han hay"),
    (HAVE.union(I), "", "tengo tenemos he hemos"),
    (
        AUXILIARY,
        "do does did can could would will should shall may is are am was were have has must",
        "puedes podrias puede podria sabes tienes crees",
    ),
    (UNREAL, "would could should wish", "seria podria deberia tendria haria iria fuera tuviera hubiera habria pudiera"),
    (CAN, "can", "puedo podemos consigo"),
    (ONLY, "only exclusively strictly solely", "solo solamente unicamente exclusivamente"),
    (FUTURE, "will shall going_to gonna about_to have_to have_got_to", "va_a van_a"),
    (FUTURE.union(I), "", "voy_a vamos_a tengo_que tenemos_que hare tendre"),
    (
        PAST,
        "was were had did been went gone got gotten bought made took taken saw seen met ran won lost found gave given \
         came left spent paid sold built wrote written read ate drank drove flew grew began became broke brought \
         caught chose fell held kept led put rode sang sent set spoke swam taught threw wore woke done cut hit cost \
         used_to",
        "fue fueron era eran hizo tuvo dio vino costo costaron ha han",
    ),
    (
        PAST.union(I),
        "",
        "fui fuimos tuve tuvimos hice hicimos estuve estuvimos puse vine vi traje pude he hemos acabo_de acabamos_de \
         tenia vivia solia naci",
    ),
    (
        HEDGE,
        "maybe perhaps probably possibly might may think thinking thought guess suppose believe reckon suspect \
         not_sure unsure not_certain seem seems apparently considering leaning doubt feel_like hoping assume",
        "quiza quizas tal_vez a_lo_mejor igual puede_que probablemente posiblemente creo supongo pienso me_parece \
         parece no_se no_estoy_seguro no_estoy_segura pensando imagino dudo sospecho diria",
    ),
    (
        DATE,
        "yesterday ago last_night last_week last_weekend last_month last_year last_summer last_winter next_week \
         next_month next_year next_summer this_year recently january february march april in_may june july august \
         september october november december monday tuesday wednesday thursday friday saturday sunday years months \
         weeks",
        "ayer anoche anteayer hace semana_pasada mes_pasado ano_pasado verano_pasado que_viene proximo proxima \
         recientemente enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre lunes \
         martes miercoles jueves viernes sabado domingo anos meses semanas",
    ),
    (
        NOW,
        "right_now at_the_moment for_now today tonight this_time this_morning this_afternoon this_evening this_week \
         for_this for_once tomorrow later",
        "ahora_mismo en_este_momento por_ahora de_momento hoy esta_noche esta_vez esta_manana esta_tarde esta_semana \
         manana luego sigue siguen",
    ),
    (
        HABIT,
        "every each daily weekly monthly quarterly yearly usually normally typically generally often regularly rarely \
         seldom tend_to in_general by_default whenever mondays tuesdays wednesdays thursdays fridays saturdays sundays \
         weekends weekdays",
        "cada diario diaria semanal semanales mensual mensuales trimestral anual normalmente generalmente a_menudo \
         todos_los todas_las suelo solemos por_defecto en_general sabados domingos fines_de_semana los_lunes \
         los_martes los_miercoles los_jueves los_viernes",
    ),
    (
        ALWAYS,
        "always never ever from_now_on going_forward in_future in_the_future every_time",
        "siempre nunca jamas a_partir_de_ahora de_ahora_en_adelante en_adelante desde_ahora en_el_futuro",
    ),
    (
        CHANGE,
        "now instead actually anymore any_more these_days nowadays switched changed from_now_on correction instead_of",
        "ahora en_realidad mejor actualmente cambie cambiado a_partir_de_ahora de_ahora_en_adelante desde_ahora \
         en_vez_de en_lugar_de",
    ),
    (RATHER_THAN, "instead_of rather_than over", "en_vez_de en_lugar_de antes_que"),
    (ALSO, "also too as_well another second", "tambien ademas otro otra"),
    (
        NUMBER,
        "two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty hundred twice",
        "dos tres cuatro cinco seis siete ocho nueve diez doce quince veinte treinta cuarenta cincuenta cien",
    ),
    (
        PLAIN,
        "feed speed bed red hundred indeed thing nothing everything morning evening spring sibling wedding king family \
         password_manager in_order looking_after other_than zip_code postal_code",
        "cafe bebe pure aqui asi todo otro poco primero cuanto mismo tanto medio dentro junto menos ultimo nuevo \
         gestor_de_contrasenas codigo_postal por_la_manana de_la_manana",
    ),
];

pub(super) const MEANING: &[LexiconRow] = &[
    (PREFER, "prefer prefers preferred preference would_rather favourite favorite favor favour", "favorito favorita"),
    (PREFER.union(I), "", "prefiero preferimos"),
    (
        LIKE,
        "like love enjoy adore fan fond passionate value keen interested_in am_into really_into care_about",
        "apasionado apasionada aficionado aficionada",
    ),
    (
        LIKE.union(I),
        "",
        "me_gusta me_gustan me_encanta me_encantan me_apasiona me_apasionan me_interesa me_interesan nos_gusta \
         nos_gustan nos_encanta adoro amo disfruto valoro",
    ),
    (
        DISLIKE,
        "hate dislike detest despise loathe avoid refuse can_not_stand can_not_bear averse aversion opposed stay_away \
         steer_clear afraid_of scared_of fear phobia",
        "aversion fobia miedo",
    ),
    (
        DISLIKE.union(I),
        "",
        "odio detesto evito evitamos no_soporto no_aguanto me_niego me_molesta me_molestan me_disgusta me_disgustan",
    ),
    (THEIR_TASTE, "likes loves enjoys dislikes hates avoids wants", "prefiere le_gusta le_gustan odia evita quiere"),
    (WANT, "want wanted need needed require would_like would_love wanna expect take_the go_with pick choose", ""),
    (
        WANT.union(I),
        "",
        "quiero queremos queria quisiera necesito necesitamos me_gustaria me_encantaria me_quedo_con me_llevo elijo",
    ),
    (
        SEEK,
        "wonder wondering looking_for looking_to looking_into searching curious trying attempting asking ask question \
         questions help advice suggestions recommendations ideas tips writing_to calling contacting",
        "pregunta duda ayuda consejo consejos ideas buscando intentando tratando",
    ),
    (
        SEEK.union(I),
        "",
        "busco buscamos me_pregunto intento escribo_para llamo_para llamo_por como_puedo como_hago donde_puedo \
         donde_encuentro cuando_puedo que_hago",
    ),
    (
        CONSTRAINT,
        "allergic allergy allergies intolerant intolerance celiac coeliac vegan vegetarian pescatarian halal kosher \
         diabetic diabetes gluten_free dairy_free wheelchair deaf colorblind colourblind color_blind colour_blind \
         dyslexic epilepsy asthma pregnant can_not_eat can_not_drink do_not_eat do_not_drink",
        "alergico alergica alergicos alergia alergias intolerante intolerancia celiaco celiaca vegano vegana \
         vegetariano vegetariana halal kosher diabetico diabetica diabetes sin_gluten sin_lactosa silla_de_ruedas \
         sordo sorda daltonico daltonica dislexia epilepsia asma embarazada",
    ),
    (CONSTRAINT.union(I), "", "no_como no_bebo no_puedo_comer no_puedo_beber no_puedo_tomar"),
    (NOT, "can_not_eat can_not_drink do_not_eat do_not_drink", "no_como no_bebo"),
    (
        LASTING,
        "live living work working study studying learning training teach teaching own speak use drive play run manage \
         collect volunteer married born raising saving",
        "viviendo trabajando estudiando aprendiendo entrenando ahorrando casado casada",
    ),
    (
        LASTING.union(I),
        "",
        "vivo vivimos trabajo trabajamos estudio hablo uso usamos utilizo conduzco manejo juego toco practico corro \
         llevo llevamos me_dedico dirijo colecciono bebo tomo fumo viajo leo cocino suelo solemos mido peso cumplo",
    ),
    (PLAN, "planning plan planned upcoming preparing", "planeando preparando organizando planeo"),
    (
        MOOD,
        "tired hungry thirsty bored busy sleepy sad angry upset annoyed frustrated confused stuck late sick stressed \
         nervous worried excited happy fine good ready done back here free feel feeling waiting hurry headache a_cold \
         struggling on_my_way able unable broken frozen slow down empty missing locked all_set",
        "cansado cansada hambre sed sueno frio calor prisa aburrido aburrida ocupado ocupada triste enfadado enfadada \
         harto harta confundido confundida nervioso nerviosa preocupado preocupada contento contenta bien listo lista \
         aqui esperando resfriado resfriada me_siento me_duele de_camino roto rota lento lenta bloqueado bloqueada",
    ),
    (
        CURRENT_TASK,
        "balance my_order an_order the_order this_order order_number order_id refund error errors bug issue problem \
         exception crash crashes failing fails tests the_test code function method variable script the_file this_file \
         a_file branch commit pull_request pr the_build my_build terminal traceback stack_trace the_output changes \
         a_fix the_fix repo repository battery logged_in log_in my_account my_reservation my_booking my_ticket \
         a_mistake a_typo timeout endpoint my_package my_parcel charged declined",
        "ticket saldo pedido incidencia reembolso error errores fallo falla problema tests codigo funcion variable \
         script archivo fichero rama commit cambios repositorio bateria mi_cuenta mi_reserva mi_paquete el_paquete \
         cobraron cobrado",
    ),
    (
        SMALL_TALK,
        "thank thanks appreciate hope agree see understand know mean meant get_it got_it apologize apologise apologies \
         sorry glad grateful forgot forget remember realize realise noticed bet bad point pleasure goodbye bye see_you \
         never_mind sounds looking_forward look_forward can_not_wait idea suggestion",
        "gracias agradezco espero entiendo veo comprendo lo_siento me_alegro me_alegra digo recuerdo olvide adios \
         hasta_luego hasta_manana hasta_pronto idea sugerencia",
    ),
    (
        COMMAND,
        "answer reply respond write use give send show tell keep make include add put format speak talk address \
         explain suggest recommend find list create prepare book check run let help provide mention cite start end \
         avoid ask remind share describe generate fix be sign call skip call_me",
        "responde respondas contesta contestes escribe escribas usa uses utiliza utilices dame des dime digas envia \
         envies manda mandes muestra manten haz hagas incluye incluyas anade anadas pon pongas habla hables explica \
         recomienda recomiendes sugiere sugieras busca crea prepara reserva revisa ejecuta evita trates llames llamame \
         cita",
    ),
    (
        TEXT_WORK,
        "translate rewrite rephrase paraphrase summarize summarise proofread edit correct review improve shorten \
         polish analyze analyse classify",
        "traduce traduceme traducir reescribe reescribir resume resumeme resumir corrige corrigeme corregir revisa \
         revisar mejora mejorar analiza analizar clasifica",
    ),
    (
        DOCUMENT,
        "following below text email fwd message letter paragraph essay article transcript passage sentence draft post \
         story poem note example",
        "siguiente texto correo mensaje carta parrafo ensayo articulo transcripcion frase borrador historia nota poema \
         ejemplo",
    ),
    (
        PRETEND,
        "pretend imagine suppose supposing let_us_say say_that roleplay role_play act_as hypothetically in_character \
         first_person",
        "imagina imaginate imaginemos supon supongamos finge digamos pongamos actua_como hipoteticamente \
         primera_persona",
    ),
    (
        ROLE_PLAY.union(PRETEND),
        "pretend roleplay role_play roleplaying role_playing in_character mock_interview",
        "finge fingir finjamos juguemos_a_que juego_de_rol roleplay simulacro simulemos hagamos_como_que haz_como_si",
    ),
    (STOP, "stop end enough over done", "basta fin termina terminemos dejemos acabo"),
    (REAL_LIFE, "real_life out_of_character for_real", "vida_real fuera_del_personaje fuera_de_personaje"),
    (THE_WORK, "repo repository codebase project monorepo", "repo repositorio proyecto"),
    (MACHINE_FORMAT, "json xml", "json xml"),
    (TAG, "right correct or_not", "verdad cierto o_no o_si no"),
    (BE.union(YOU), "", "eres seras haces_de"),
    (
        REPORTED,
        "heard hear said says wrote_that writes claims told read_that read_somewhere according_to",
        "dijo dice dicen escribio segun oido dicho conto",
    ),
    (
        OUTPUT,
        "answers replies responses explanations reports summaries emails messages invoices notifications updates \
         examples dates prices units commits comments documents receipts",
        "respuestas explicaciones informes resumenes correos mensajes facturas notificaciones avisos ejemplos fechas \
         precios unidades comentarios documentos recibos",
    ),
    (
        SINGLE_VALUED,
        "name surname nickname email e_mail phone mobile number address birthday age timezone time_zone job title role \
         employer manager boss budget salary size weight height favourite favorite preferred pronouns username iban \
         passport language zip_code postal_code rent",
        "nombre apellido apodo correo email telefono movil numero direccion cumpleanos edad zona_horaria puesto cargo \
         empresa jefe jefa presupuesto sueldo talla altura favorito favorita preferido preferida usuario dni nie iban \
         pasaporte idioma codigo_postal alquiler",
    ),
    (
        SECRET,
        "password passcode passphrase my_pin the_pin api_key secret_key private_key access_token my_token cvv cvc \
         seed_phrase security_code verification_code card_number",
        "contrasena mi_clave la_clave_es pin clave_privada clave_api mi_token cvv codigo_de_seguridad \
         numero_de_tarjeta",
    ),
    (
        REMEMBER,
        "remember remember_that note_that keep_in_mind keep_in_mind_that bear_in_mind_that do_not_forget \
         do_not_forget_that never_forget_that for_the_record for_future_reference just_so_you_know",
        "recuerda recuerda_que acuerdate_de_que ten_en_cuenta_que no_olvides no_olvides_que no_te_olvides_de_que \
         apunta_que anota_que que_sepas_que para_que_lo_sepas",
    ),
    (DWELLING, "live address location city", "vivo direccion domicilio ciudad"),
    (
        JUDGES,
        "find not_for_me not_my_thing important_to_me bore_me bores_me annoy_me annoys_me",
        "no_es_lo_mio no_son_lo_mio importante_para_mi importantes_para_mi me_aburre me_aburren me_agobia me_agobian",
    ),
    (ANNOUNCES, "mention add note tell share admit confess point_out let_you_know", ""),
    (
        ANNOUNCES,
        "",
        "comentar comentarte comentarle decirte decirle contarte contarle mencionar anadir aclarar avisarte",
    ),
    (ANNOUNCES.union(I).union(SMALL_TALK), "", "te_comento te_cuento le_comento te_aviso"),
    (FACTIVE, "remember noticed realize realise realized realised", "recuerdo"),
    (SALUTATION, "dear to_whom_it_may_concern hi hello", "hola estimado estimada estimados querido querida"),
    (
        MARITAL,
        "single married divorced widowed engaged",
        "soltero soltera casado casada divorciado divorciada viudo viuda",
    ),
    (TO, "to", "a al"),
    (OF, "of", "de del"),
    (FROM, "from", "de del"),
    (AGAIN, "again", "otra_vez de_nuevo"),
    (DISPOSES.union(PAST), "sold gave_away got_rid_of", ""),
    (DISPOSES.union(PAST).union(I), "", "vendi he_vendido vendimos hemos_vendido"),
    (TASK_STEP.union(PAST), "rebuilt reverted rebased reinstalled refreshed reloaded retried", ""),
    (COMMAND, "install connect debug configure compile deploy download upload cancel reset push commit merge", ""),
    (
        TASK_STEP,
        "added changed restarted reran checked attached sent clicked installed updated pasted uploaded typed entered \
         edited deleted removed renamed pushed merged committed confirm provided",
        "confirmo adjunto adjuntado enviado mando envio reiniciado instalado anadido probado revisado comprobado",
    ),
    (
        PAST,
        "added changed changed_jobs restarted checked sent installed updated diagnosed voted",
        "operaron diagnosticaron",
    ),
    (EXCLUSIVE, "drive earn weigh study rent", "conduzco manejo gano peso estudio"),
    (NEW, "new current", "nuevo nueva actual"),
    (COMMAND, "remember_to do_not_forget_to", "acuerdate_de"),
    (
        FORGET,
        "forget stop_remembering unlearn",
        "olvida olvidate olvide_que olvidar olvides no_recuerdes deja_de_recordar",
    ),
    (
        FORGET.union(FORBIDS),
        "do_not_remember do_not_store_that do_not_save_that do_not_keep_that do_not_record_that",
        "no_guardes_que no_guarde_que no_almacenes_que no_quiero_que_guardes_que no_quiero_que_recuerdes_que",
    ),
    (DELETE, "delete remove erase wipe clear", "borra borrar borres elimina eliminar elimines quita quitar"),
    (
        TOLD,
        "i_said i_told_you i_have_told_you i_mentioned you_know_about you_remember you_have_stored the_fact",
        "dije he_dicho conte he_contado sabes sepas recuerdas",
    ),
    (
        JUST_TOLD,
        "i_just_said i_just_told_you i_said_that",
        "acabo_de_decir acabo_de_decirte acabo_de_contar acabo_de_contarte",
    ),
    (FROM_MEMORY, "your_memory from_memory the_memory memories", "tu_memoria la_memoria el_recuerdo recuerdos"),
    (EVERYTHING, "everything all", "todo todos"),
];

pub(super) const TOPICS: &[LexiconRow] = &[
    (
        HEALTH,
        "allergic allergy allergies intolerant intolerance celiac coeliac diabetic diabetes asthma epilepsy cancer hiv \
         depression depressed anxiety adhd autism autistic bipolar diagnosed diagnosis disease disorder illness \
         medication insulin antidepressants therapy therapist psychiatrist surgery pregnant wheelchair disability \
         migraine migraines arthritis hypertension blood_pressure cholesterol chronic deaf dyslexic chemotherapy",
        "alergico alergica alergicos alergia alergias intolerante intolerancia celiaco celiaca diabetico diabetica \
         diabetes asma epilepsia cancer vih depresion ansiedad tdah autismo bipolar diagnosticaron diagnostico \
         enfermedad trastorno medicacion insulina antidepresivos terapia psicologo psicologa psiquiatra operaron \
         embarazada silla_de_ruedas discapacidad migrana migranas artritis hipertension colesterol quimioterapia",
    ),
    (
        RELIGION,
        "religion religious catholic protestant christian muslim jewish hindu buddhist sikh mormon evangelical atheist \
         agnostic islam judaism christianity buddhism church mosque synagogue pray ramadan baptized baptised",
        "religion religioso religiosa catolico catolica protestante cristiano cristiana musulman musulmana judio judia \
         hindu budista mormon evangelico evangelica ateo atea agnostico agnostica creyente islam iglesia misa mezquita \
         sinagoga rezo ramadan",
    ),
    (
        POLITICS,
        "vote voted voting democrat democrats republican republicans socialist communist libertarian anarchist tory \
         left_wing right_wing politically political_party trade_union a_conservative a_liberal labour_party",
        "voto vote votado votante socialista comunista anarquista de_izquierdas de_derechas de_izquierda de_derecha \
         partido_politico sindicato militante politicamente",
    ),
    (
        SEXUALITY,
        "gay lesbian bisexual asexual pansexual homosexual heterosexual queer transgender trans sexuality \
         sexual_orientation sex_life",
        "gay lesbiana bisexual asexual pansexual homosexual heterosexual queer transgenero trans sexualidad \
         orientacion_sexual vida_sexual",
    ),
];

pub(super) const HOME: Facet = Facet::Slot(0);
pub(super) const STREET: Facet = Facet::Slot(1);
pub(super) const EMPLOYER: Facet = Facet::Slot(2);

/// Phrases that a person's one current value follows. A row is one question.
pub(super) const SLOTS: &[(&str, &str)] = &[
    (
        "live_in living_in reside_in based_in moved_to relocated_to",
        "vivo_en vivimos_en resido_en me_mude_a me_he_mudado_a nos_mudamos_a nos_hemos_mudado_a",
    ),
    ("live_at living_at", ""),
    ("work_at work_for working_at working_for employed_by", "trabajo_en trabajo_para"),
    ("work_as working_as", "trabajo_como trabajo_de"),
    ("call_me go_by", "me_llamo llamame"),
];

/// Alternatives that exclude each other in a preference. A row is one set.
pub(super) const CHOICES: &[(&str, &str)] = &[
    ("daily weekly monthly quarterly yearly", "diario diaria semanal semanales mensual mensuales trimestral anual"),
    ("pdf csv excel xlsx docx html markdown json plain_text", "pdf csv excel word html markdown json texto_plano"),
    (
        "english spanish french german italian portuguese catalan",
        "ingles espanol castellano frances aleman italiano portugues catalan",
    ),
    ("short brief concise long detailed", "cortas cortos breves concisas largas largos detalladas detallados"),
    ("formal informal casual", "formal informal formales informales"),
    ("metric imperial", "metrico metricas imperial imperiales"),
    ("celsius fahrenheit", "celsius fahrenheit"),
    ("euros dollars pounds", "euros dolares pesos libras"),
    ("window aisle", "ventanilla ventana pasillo"),
    ("tabs spaces", "tabuladores espacios"),
    ("dark_mode light_mode dark_theme light_theme", "modo_oscuro modo_claro tema_oscuro tema_claro"),
    ("morning mornings afternoon afternoons evening evenings", "por_la_manana por_la_tarde por_la_noche"),
    ("by_email by_phone by_text by_sms by_post by_whatsapp", "por_correo por_email por_telefono por_sms por_whatsapp"),
];

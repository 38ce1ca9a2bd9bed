//! What some nouns name, in English and Spanish alike. The grammar does not know them, and treats them as any noun.
//!
//! Entries are single words, in lower case and without accents.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Noun {
    /// What one does for a living, or in place of that. Words that as often name a pastime are left out.
    Occupation,
    /// Makes the occupation beside it something other than one's living.
    Sideline,
    /// A piece of a program or of its data, and nothing else.
    Construct,
    /// The same in talk about code, and an everyday thing elsewhere.
    Material,
    /// Shows that the talk is about code, and may itself be worth remembering.
    Technology,
}

pub(super) const NOUNS: &[(Noun, &str)] = &[
    (
        Noun::Occupation,
        "accountant actor actress actuary administrator adviser advisor analyst apprentice architect assistant attorney \
         auditor banker barber barista barrister bartender biologist bookkeeper broker builder butcher caregiver carer \
         carpenter cashier ceo chef chemist cleaner clerk consultant contractor copywriter counsellor counselor courier \
         cto dentist designer developer dietitian director doctor economist editor electrician engineer executive farmer \
         firefighter florist freelancer geologist hairdresser homemaker illustrator inspector instructor intern \
         interpreter janitor journalist judge lawyer lecturer librarian manager marketer mechanic midwife nanny nurse \
         officer optician paralegal paramedic pharmacist physician physicist physiotherapist pilot plumber postdoc \
         professor programmer psychiatrist psychologist realtor receptionist recruiter reporter researcher retired \
         salesman salesperson saleswoman scientist secretary shopkeeper soldier solicitor statistician student supervisor \
         surgeon surveyor sysadmin tailor teacher technician therapist translator trucker unemployed vet veterinarian \
         waiter waitress welder worker \
         abogada abogado actriz administrativa administrativo agricultor agricultora albanil analista arquitecta \
         arquitecto asesor asesora becaria becario bibliotecaria bibliotecario biologa biologo bombera bombero cajera \
         cajero camarera camarero camionera camionero carnicera carnicero carpintera carpintero cientifica cientifico \
         cirujana cirujano cocinera cocinero comercial consultora consultor contable contador contadora dentista \
         dependienta desarrollador desarrolladora desempleada desempleado directora disenador disenadora docente doctora \
         economista electricista enfermera enfermero estudiante farmaceutica farmaceutico fisioterapeuta fontanera \
         fontanero funcionaria funcionario gerente informatica informatico ingeniera ingeniero investigador \
         investigadora jubilada jubilado juez jueza maestra maestro matrona mecanica mecanico medica medico mesera \
         mesero militar panadera panadero peluquera peluquero periodista piloto plomero policia profesor profesora \
         programador programadora psicologa psicologo recepcionista secretaria secretario soldador soldadora taxista \
         tecnica tecnico traductor traductora vendedor vendedora veterinaria veterinario",
    ),
    (
        Noun::Sideline,
        "amateur aspiring ex former future hobby hobbyist part volunteer wannabe \
         aficionada aficionado futura futuro voluntaria voluntario",
    ),
    (
        Noun::Construct,
        "arraylist arrays bool boolean booleans callback callbacks csv dataclass dataframe dataframes dataset datetime \
         dict dicts div divs dockerfile enum enums hashmap int integer integers ints iterator json makefile ndarray \
         regex regexp struct structs subclass subquery substring tensor tensors timestamps tuple tuples xml yaml \
         booleano booleanos bucle bucles subconsulta tupla tuplas",
    ),
    (
        Noun::Material,
        "argument arguments array button class classes column columns component components data database dictionaries \
         dictionary directory element elements field fields file files float floats folder form functions index input \
         instance interface key keys list lists loop loops map matrix methods model module modules nested node nodes \
         numbers object objects output parameter parameters pointer program query queue records row rows schema \
         spreadsheet string strings table tables template thread tree values variables vector \
         archivos arreglo cadena cadenas campo campos carpeta clase clases columna columnas componente consulta datos \
         diccionario diccionarios enteros ficheros fila filas formulario funciones lista listas matriz metodo modulo \
         numeros objeto objetos programa registros tabla tablas valores",
    ),
    (
        Noun::Technology,
        "angular api bash compile compiler css debug django docker flask git golang html iterate java javascript kotlin \
         matlab mongodb mysql npm numpy pandas parse php postgres powershell python pytorch react refactor rust sql \
         sqlite tensorflow typescript vba vue",
    ),
];

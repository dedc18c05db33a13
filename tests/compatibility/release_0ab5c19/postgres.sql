--
-- PostgreSQL database dump
--

\restrict RHoIPYtcf3ra6zGCnXcaOdDwc1K2xzPWJv0hvC5YTxXQ3uinID1iuOsNhV2wLsP

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: name_and_folders(text, text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.name_and_folders(name text, source text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT lower(name || ' ' || coalesce(substring(source FROM '://[^/"]*/([^"?]*)'), '')) $$;


--
-- Name: total_jobs_on_delete(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.total_jobs_on_delete() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
            DECLARE change record; place tid;
            BEGIN
                FOR change IN SELECT batch_id, tenant, state, model, error_code, sum(jobs) AS jobs, sum(left_ms) AS left_ms, sum(guessed_ms) AS guessed_ms, sum(undiarized_ms) AS undiarized_ms FROM (SELECT '' AS batch_id, tenant, state, model, '' AS error_code, -1 AS jobs, -1 * CAST(round(1000 * (CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END)) AS bigint) AS left_ms, -1 * CAST(round(1000 * (CASE WHEN expected_samples > 0 THEN 0 ELSE CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END END)) AS bigint) AS guessed_ms, -1 * CAST(round(1000 * (coalesce(undiarized_samples / 16000.0 + CASE WHEN prepared THEN 0 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END, 0))) AS bigint) AS undiarized_ms FROM old_jobs WHERE state = 'queued' UNION ALL SELECT '', tenant, state, '', error_code, -1, 0, 0, 0 FROM old_jobs WHERE state = 'failed' UNION ALL SELECT batch_id, tenant, state, '', error_code, -1, 0, 0, 0 FROM old_jobs WHERE state = 'failed' AND batch_id IS NOT NULL) AS each GROUP BY batch_id, tenant, state, model, error_code HAVING sum(jobs) != 0 OR sum(left_ms) != 0 OR sum(guessed_ms) != 0 OR sum(undiarized_ms) != 0 LOOP
                    SELECT ctid INTO place FROM job_totals WHERE job_totals.batch_id = change.batch_id AND job_totals.tenant = change.tenant AND job_totals.state = change.state AND job_totals.model = change.model AND job_totals.error_code = change.error_code LIMIT 1 FOR UPDATE SKIP LOCKED;
                    UPDATE job_totals SET jobs = job_totals.jobs + change.jobs, left_ms = job_totals.left_ms + change.left_ms, guessed_ms = job_totals.guessed_ms + change.guessed_ms, undiarized_ms = job_totals.undiarized_ms + change.undiarized_ms WHERE ctid = place RETURNING ctid INTO place;
                    IF FOUND THEN DELETE FROM job_totals WHERE ctid = place AND job_totals.jobs = 0 AND job_totals.left_ms = 0 AND job_totals.guessed_ms = 0 AND job_totals.undiarized_ms = 0;
                    ELSE INSERT INTO job_totals VALUES (change.batch_id, change.tenant, change.state, change.model, change.error_code, change.jobs, change.left_ms, change.guessed_ms, change.undiarized_ms);
                    END IF;
                END LOOP;
                RETURN NULL;
            END $$;


--
-- Name: total_jobs_on_insert(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.total_jobs_on_insert() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
            DECLARE change record; place tid;
            BEGIN
                FOR change IN SELECT batch_id, tenant, state, model, error_code, sum(jobs) AS jobs, sum(left_ms) AS left_ms, sum(guessed_ms) AS guessed_ms, sum(undiarized_ms) AS undiarized_ms FROM (SELECT '' AS batch_id, tenant, state, model, '' AS error_code, 1 AS jobs, 1 * CAST(round(1000 * (CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END)) AS bigint) AS left_ms, 1 * CAST(round(1000 * (CASE WHEN expected_samples > 0 THEN 0 ELSE CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END END)) AS bigint) AS guessed_ms, 1 * CAST(round(1000 * (coalesce(undiarized_samples / 16000.0 + CASE WHEN prepared THEN 0 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END, 0))) AS bigint) AS undiarized_ms FROM new_jobs WHERE state = 'queued' UNION ALL SELECT '', tenant, state, '', error_code, 1, 0, 0, 0 FROM new_jobs WHERE state = 'failed' UNION ALL SELECT batch_id, tenant, state, '', error_code, 1, 0, 0, 0 FROM new_jobs WHERE state = 'failed' AND batch_id IS NOT NULL) AS each GROUP BY batch_id, tenant, state, model, error_code HAVING sum(jobs) != 0 OR sum(left_ms) != 0 OR sum(guessed_ms) != 0 OR sum(undiarized_ms) != 0 LOOP
                    SELECT ctid INTO place FROM job_totals WHERE job_totals.batch_id = change.batch_id AND job_totals.tenant = change.tenant AND job_totals.state = change.state AND job_totals.model = change.model AND job_totals.error_code = change.error_code LIMIT 1 FOR UPDATE SKIP LOCKED;
                    UPDATE job_totals SET jobs = job_totals.jobs + change.jobs, left_ms = job_totals.left_ms + change.left_ms, guessed_ms = job_totals.guessed_ms + change.guessed_ms, undiarized_ms = job_totals.undiarized_ms + change.undiarized_ms WHERE ctid = place RETURNING ctid INTO place;
                    IF FOUND THEN DELETE FROM job_totals WHERE ctid = place AND job_totals.jobs = 0 AND job_totals.left_ms = 0 AND job_totals.guessed_ms = 0 AND job_totals.undiarized_ms = 0;
                    ELSE INSERT INTO job_totals VALUES (change.batch_id, change.tenant, change.state, change.model, change.error_code, change.jobs, change.left_ms, change.guessed_ms, change.undiarized_ms);
                    END IF;
                END LOOP;
                RETURN NULL;
            END $$;


--
-- Name: total_jobs_on_update(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.total_jobs_on_update() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
            DECLARE change record; place tid;
            BEGIN
                FOR change IN SELECT batch_id, tenant, state, model, error_code, sum(jobs) AS jobs, sum(left_ms) AS left_ms, sum(guessed_ms) AS guessed_ms, sum(undiarized_ms) AS undiarized_ms FROM (SELECT '' AS batch_id, tenant, state, model, '' AS error_code, 1 AS jobs, 1 * CAST(round(1000 * (CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END)) AS bigint) AS left_ms, 1 * CAST(round(1000 * (CASE WHEN expected_samples > 0 THEN 0 ELSE CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END END)) AS bigint) AS guessed_ms, 1 * CAST(round(1000 * (coalesce(undiarized_samples / 16000.0 + CASE WHEN prepared THEN 0 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END, 0))) AS bigint) AS undiarized_ms FROM new_jobs WHERE state = 'queued' UNION ALL SELECT '', tenant, state, '', error_code, 1, 0, 0, 0 FROM new_jobs WHERE state = 'failed' UNION ALL SELECT batch_id, tenant, state, '', error_code, 1, 0, 0, 0 FROM new_jobs WHERE state = 'failed' AND batch_id IS NOT NULL UNION ALL SELECT '' AS batch_id, tenant, state, model, '' AS error_code, -1 AS jobs, -1 * CAST(round(1000 * (CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END)) AS bigint) AS left_ms, -1 * CAST(round(1000 * (CASE WHEN expected_samples > 0 THEN 0 ELSE CASE WHEN prepared AND unread_samples = 0 THEN 0 WHEN CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END < 1 THEN 1 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END END)) AS bigint) AS guessed_ms, -1 * CAST(round(1000 * (coalesce(undiarized_samples / 16000.0 + CASE WHEN prepared THEN 0 ELSE CASE WHEN expected_samples > 0 THEN expected_samples * (1 - progress) / 16000
    WHEN size IS NULL THEN 300 WHEN size > 115200000 THEN 7200 ELSE size / 16000.0 END END, 0))) AS bigint) AS undiarized_ms FROM old_jobs WHERE state = 'queued' UNION ALL SELECT '', tenant, state, '', error_code, -1, 0, 0, 0 FROM old_jobs WHERE state = 'failed' UNION ALL SELECT batch_id, tenant, state, '', error_code, -1, 0, 0, 0 FROM old_jobs WHERE state = 'failed' AND batch_id IS NOT NULL) AS each GROUP BY batch_id, tenant, state, model, error_code HAVING sum(jobs) != 0 OR sum(left_ms) != 0 OR sum(guessed_ms) != 0 OR sum(undiarized_ms) != 0 LOOP
                    SELECT ctid INTO place FROM job_totals WHERE job_totals.batch_id = change.batch_id AND job_totals.tenant = change.tenant AND job_totals.state = change.state AND job_totals.model = change.model AND job_totals.error_code = change.error_code LIMIT 1 FOR UPDATE SKIP LOCKED;
                    UPDATE job_totals SET jobs = job_totals.jobs + change.jobs, left_ms = job_totals.left_ms + change.left_ms, guessed_ms = job_totals.guessed_ms + change.guessed_ms, undiarized_ms = job_totals.undiarized_ms + change.undiarized_ms WHERE ctid = place RETURNING ctid INTO place;
                    IF FOUND THEN DELETE FROM job_totals WHERE ctid = place AND job_totals.jobs = 0 AND job_totals.left_ms = 0 AND job_totals.guessed_ms = 0 AND job_totals.undiarized_ms = 0;
                    ELSE INSERT INTO job_totals VALUES (change.batch_id, change.tenant, change.state, change.model, change.error_code, change.jobs, change.left_ms, change.guessed_ms, change.undiarized_ms);
                    END IF;
                END LOOP;
                RETURN NULL;
            END $$;


--
-- Name: trigrams(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.trigrams(words text) RETURNS tsvector
    LANGUAGE plpgsql IMMUTABLE STRICT COST 1000 PARALLEL SAFE
    AS $$
    DECLARE found text[] := '{}';
    BEGIN
        FOR place IN 1 .. length(words) LOOP found[place] := substr(words, place, 3); END LOOP;
        RETURN array_to_tsvector(found);
    END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alembic_version; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);


--
-- Name: attachments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.attachments (
    job_id text,
    batch_id text,
    reference text NOT NULL,
    content bytea NOT NULL
);


--
-- Name: attempts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.attempts (
    id bigint NOT NULL,
    job_id text NOT NULL,
    kind text NOT NULL,
    "window" integer,
    worker text NOT NULL,
    cause text NOT NULL,
    message text NOT NULL,
    counted boolean NOT NULL,
    ended_at timestamp with time zone NOT NULL
);


--
-- Name: attempts_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: attempts_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.attempts_id_seq OWNED BY public.attempts.id;


--
-- Name: batches; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.batches (
    id text NOT NULL,
    tenant text NOT NULL,
    name text NOT NULL,
    prefix text,
    model text NOT NULL,
    options text NOT NULL,
    selection text NOT NULL,
    idempotency_key text,
    fingerprint text,
    state text NOT NULL,
    tally text NOT NULL,
    cursor text NOT NULL,
    listed boolean NOT NULL,
    failure text,
    stopped boolean NOT NULL,
    sweep text,
    paused_for text,
    pace text,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    full_options text,
    feature_level integer DEFAULT 1 NOT NULL,
    routing text,
    CONSTRAINT batches_end_has_time CHECK (((state = ANY (ARRAY['queued'::text, 'running'::text])) = (finished_at IS NULL))),
    CONSTRAINT batches_state CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text])))
);


--
-- Name: edited_segments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.edited_segments (
    job_id text NOT NULL,
    id integer NOT NULL,
    revision integer NOT NULL,
    superseded_in integer NOT NULL,
    start double precision NOT NULL,
    "end" double precision NOT NULL,
    text text NOT NULL,
    language text NOT NULL,
    words text NOT NULL,
    tokens text NOT NULL,
    channel integer,
    avg_logprob double precision,
    no_speech_prob double precision,
    compression_ratio double precision,
    temperature double precision,
    speaker text
);


--
-- Name: entries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.entries (
    batch_id text NOT NULL,
    number integer NOT NULL,
    source text NOT NULL,
    path text NOT NULL,
    skipped text,
    job_id text,
    own_metadata text,
    own_exports text
);


--
-- Name: expired; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.expired (
    fingerprint text NOT NULL
);


--
-- Name: job_totals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.job_totals (
    batch_id text NOT NULL,
    tenant text NOT NULL,
    state text NOT NULL,
    model text NOT NULL,
    error_code text NOT NULL,
    jobs bigint NOT NULL,
    left_ms bigint NOT NULL,
    guessed_ms bigint NOT NULL,
    undiarized_ms bigint NOT NULL
);


--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    id text NOT NULL,
    tenant text NOT NULL,
    batch_id text,
    name text NOT NULL,
    export_path text NOT NULL,
    source text NOT NULL,
    size bigint,
    model text NOT NULL,
    options text NOT NULL,
    short boolean NOT NULL,
    idempotency_key text,
    fingerprint text,
    state text NOT NULL,
    error_code text,
    error_message text,
    warnings text NOT NULL,
    language text,
    run integer NOT NULL,
    checkpoint text NOT NULL,
    prepared boolean NOT NULL,
    expected_samples bigint NOT NULL,
    unread_samples bigint NOT NULL,
    stitched integer NOT NULL,
    stitch text NOT NULL,
    next_turn bigint NOT NULL,
    progress double precision NOT NULL,
    metered_seconds double precision NOT NULL,
    pace text NOT NULL,
    playback_bytes bigint,
    awaited_until timestamp with time zone,
    created_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    full_options text,
    feature_level integer DEFAULT 1 NOT NULL,
    routing text,
    undiarized_samples bigint,
    finalized_phrases integer,
    redacted_audio text,
    revision integer DEFAULT 0 NOT NULL,
    exported_revision integer DEFAULT 0 NOT NULL,
    indexed_revision integer DEFAULT '-1'::integer NOT NULL,
    transcript_fingerprint text,
    further_exports text,
    outage text,
    CONSTRAINT jobs_end_has_time CHECK (((state = ANY (ARRAY['queued'::text, 'running'::text])) = (finished_at IS NULL))),
    CONSTRAINT jobs_failure_has_code CHECK (((state = 'failed'::text) = (error_code IS NOT NULL))),
    CONSTRAINT jobs_state CHECK ((state = ANY (ARRAY['queued'::text, 'running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text]))),
    CONSTRAINT jobs_whole_only_at_success CHECK (((state = 'succeeded'::text) = (progress = (1)::double precision)))
);


--
-- Name: keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.keys (
    id text NOT NULL,
    tenant text NOT NULL,
    label text NOT NULL,
    digest text NOT NULL,
    ending text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone
);


--
-- Name: passages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.passages (
    id bigint NOT NULL,
    job_id text NOT NULL,
    last_segment integer NOT NULL,
    lexemes tsvector NOT NULL,
    passage text NOT NULL
);
ALTER TABLE ONLY public.passages ALTER COLUMN lexemes SET STORAGE MAIN;


--
-- Name: passages_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.passages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: passages_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.passages_id_seq OWNED BY public.passages.id;


--
-- Name: phrases; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.phrases (
    job_id text NOT NULL,
    id integer NOT NULL,
    phrase text NOT NULL
);


--
-- Name: redactions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.redactions (
    job_id text NOT NULL,
    id integer NOT NULL,
    span text NOT NULL
);


--
-- Name: revisions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.revisions (
    job_id text NOT NULL,
    id integer NOT NULL,
    key_id text,
    created_at timestamp with time zone NOT NULL,
    edits text NOT NULL,
    changed_segments integer NOT NULL,
    speaker_names text NOT NULL
);


--
-- Name: schema_compatibility; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.schema_compatibility (
    revision text NOT NULL,
    oldest_compatible text NOT NULL
);


--
-- Name: segments; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.segments (
    job_id text NOT NULL,
    id integer NOT NULL,
    start double precision NOT NULL,
    "end" double precision NOT NULL,
    text text NOT NULL,
    language text NOT NULL,
    channel integer,
    words text NOT NULL,
    tokens text NOT NULL,
    avg_logprob double precision,
    no_speech_prob double precision,
    compression_ratio double precision,
    temperature double precision,
    speaker text
);


--
-- Name: speakers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.speakers (
    job_id text NOT NULL,
    id integer NOT NULL,
    speaker text NOT NULL
);


--
-- Name: steps; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.steps (
    id bigint NOT NULL,
    job_id text,
    batch_id text,
    webhook_id text,
    kind text NOT NULL,
    number integer NOT NULL,
    state text NOT NULL,
    model text NOT NULL,
    short boolean NOT NULL,
    rank integer NOT NULL,
    tenant text NOT NULL,
    turn bigint NOT NULL,
    ready_at timestamp with time zone NOT NULL,
    token integer NOT NULL,
    attempts integer NOT NULL,
    setbacks integer NOT NULL,
    worker text,
    lease_until timestamp with time zone,
    "window" text,
    reading text,
    done_at timestamp with time zone,
    lost_leases integer DEFAULT 0 NOT NULL,
    lost_by text,
    CONSTRAINT steps_lease_has_end CHECK (((state = 'leased'::text) = (lease_until IS NOT NULL))),
    CONSTRAINT steps_state CHECK ((state = ANY (ARRAY['held'::text, 'waiting'::text, 'leased'::text, 'done'::text])))
);


--
-- Name: steps_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.steps_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: steps_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: -
--

ALTER SEQUENCE public.steps_id_seq OWNED BY public.steps.id;


--
-- Name: tenants; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tenants (
    name text NOT NULL,
    limits text,
    webhook_secret text NOT NULL,
    audio_seconds double precision NOT NULL
);


--
-- Name: throughput; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.throughput (
    minute timestamp with time zone NOT NULL,
    worker text NOT NULL,
    audio_seconds double precision NOT NULL
);


--
-- Name: tokenizers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tokenizers (
    model text NOT NULL,
    definition text NOT NULL
);


--
-- Name: voices; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.voices (
    job_id text NOT NULL,
    id integer NOT NULL,
    voices text NOT NULL
);


--
-- Name: webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhooks (
    id text NOT NULL,
    tenant text NOT NULL,
    job_id text,
    batch_id text,
    type text NOT NULL,
    url text NOT NULL,
    body text NOT NULL,
    state text NOT NULL,
    tries integer NOT NULL,
    deliveries text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    CONSTRAINT webhooks_one_owner CHECK (((job_id IS NULL) <> (batch_id IS NULL))),
    CONSTRAINT webhooks_state CHECK ((state = ANY (ARRAY['pending'::text, 'delivered'::text, 'failed'::text])))
);


--
-- Name: workers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.workers (
    id text NOT NULL,
    roles text NOT NULL,
    model text,
    device text,
    speed double precision NOT NULL,
    started_at timestamp with time zone NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    alive_until timestamp with time zone NOT NULL,
    feature_level integer DEFAULT 1 NOT NULL
);


--
-- Name: write_checks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.write_checks (
    checked_at timestamp with time zone NOT NULL
);


--
-- Name: attempts id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts ALTER COLUMN id SET DEFAULT nextval('public.attempts_id_seq'::regclass);


--
-- Name: passages id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages ALTER COLUMN id SET DEFAULT nextval('public.passages_id_seq'::regclass);


--
-- Name: steps id; Type: DEFAULT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps ALTER COLUMN id SET DEFAULT nextval('public.steps_id_seq'::regclass);


--
-- Data for Name: alembic_version; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.alembic_version (version_num) FROM stdin;
0007
\.


--
-- Data for Name: attachments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.attachments (job_id, batch_id, reference, content) FROM stdin;
job_0663f7f5c683fd7d6bb937c0f52910	\N	sha256:3693303cc0c89f46ce54633ed5ed8fd4	\\x5b226c697374656e696e67225d
job_0663f7f5c683fd7d6bb937c0f52910	\N	sha256:77dfbd4e98cd161899383497233a8b75	\\x7b22686172626f72223a2022686172626f7572227d
\.


--
-- Data for Name: attempts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.attempts (id, job_id, kind, "window", worker, cause, message, counted, ended_at) FROM stdin;
1	job_0663f7f509e9352be3df46f300f879	prepare	\N	vm-566f3644	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	t	2027-01-01 01:21:21.390253+00
2	job_0663f7f569767623ac558bb0c22673	prepare	\N	vm-566f3644	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	t	2027-01-01 01:21:25.763421+00
\.


--
-- Data for Name: batches; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.batches (id, tenant, name, prefix, model, options, selection, idempotency_key, fingerprint, state, tally, cursor, listed, failure, stopped, sweep, paused_for, pace, created_at, started_at, finished_at, full_options, feature_level, routing) FROM stdin;
batch_0663f7f56390d3690a26ef91a0edd8	admin	s3://bucket-fa23d13e/in/	s3://bucket-fa23d13e/in/	base	{"output":{"line_width":20,"prefix":"s3://bucket-fa23d13e/out/","formats":["srt"]}}	{"exclude":["drafts/*"]}	\N	51d37365f89e22b1e6f77e4d37d76b2361c0ecd798cf2c9a5b048d79b2dbb223	failed	{"counts":{"queued":0,"running":0,"succeeded":1,"failed":1,"cancelled":0},"skipped":{"folder":0,"not_media":1,"excluded":0,"unchanged":0},"causes":{"unreadable_media":{"code":"unreadable_media","count":1,"message":"The file cannot be read as audio or video: it is text, such as a web page or a playlist."}},"weight":29244,"ended_weight":29244,"audio_seconds":3.75}		t	\N	f	\N	\N	\N	2027-01-01 01:21:25.27969+00	2027-01-01 01:21:25.706051+00	2027-01-01 01:21:26.246128+00	\N	1	{"models":["base"],"by_language":{}}
\.


--
-- Data for Name: edited_segments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.edited_segments (job_id, id, revision, superseded_in, start, "end", text, language, words, tokens, channel, avg_logprob, no_speech_prob, compression_ratio, temperature, speaker) FROM stdin;
job_0663f7f50e03f8c2ed601a3947e8fa	1	1	2147483647	0.324	4.42	[REDACTED] morning, and welcome to the daily report from the Harvard office.	en	[{"word":"[REDACTED]","start":0.324,"end":0.42,"probability":0.9412,"speaker":"A"},{"word":" morning,","start":0.42,"end":0.84,"probability":0.8561,"speaker":"A"},{"word":" and","start":1.316,"end":1.44,"probability":0.9949,"speaker":"A"},{"word":" welcome","start":1.44,"end":1.8,"probability":0.9961,"speaker":"A"},{"word":" to","start":1.8,"end":2.1,"probability":0.9962,"speaker":"A"},{"word":" the","start":2.1,"end":2.22,"probability":0.988,"speaker":"A"},{"word":" daily","start":2.22,"end":2.48,"probability":1.0,"speaker":"A"},{"word":" report","start":2.48,"end":3.0,"probability":0.9813,"speaker":"A"},{"word":" from","start":3.0,"end":3.4,"probability":0.988,"speaker":"A"},{"word":" the","start":3.4,"end":3.54,"probability":0.978,"speaker":"A"},{"word":" Harvard","start":3.54,"end":3.76,"probability":0.3962,"speaker":"A"},{"word":" office.","start":3.76,"end":4.42,"probability":0.7476,"speaker":"A"}]	[]	\N	-0.1664	0.0161	1.129	0	A
\.


--
-- Data for Name: entries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.entries (batch_id, number, source, path, skipped, job_id, own_metadata, own_exports) FROM stdin;
batch_0663f7f56390d3690a26ef91a0edd8	1	s3://bucket-fa23d13e/in/a.ogg	a.ogg	\N	job_0663f7f56975353f5266431881e39c	\N	\N
batch_0663f7f56390d3690a26ef91a0edd8	2	s3://bucket-fa23d13e/in/b.mp3	b.mp3	\N	job_0663f7f569767623ac558bb0c22673	\N	\N
batch_0663f7f56390d3690a26ef91a0edd8	3	s3://bucket-fa23d13e/in/c.txt	c.txt	not_media	\N	\N	\N
\.


--
-- Data for Name: expired; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.expired (fingerprint) FROM stdin;
\.


--
-- Data for Name: job_totals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.job_totals (batch_id, tenant, state, model, error_code, jobs, left_ms, guessed_ms, undiarized_ms) FROM stdin;
	admin	failed		unreadable_media	2	0	0	0
batch_0663f7f56390d3690a26ef91a0edd8	admin	failed		unreadable_media	1	0	0	0
	admin	queued	base		2	3654	3654	0
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (id, tenant, batch_id, name, export_path, source, size, model, options, short, idempotency_key, fingerprint, state, error_code, error_message, warnings, language, run, checkpoint, prepared, expected_samples, unread_samples, stitched, stitch, next_turn, progress, metered_seconds, pace, playback_bytes, awaited_until, created_at, started_at, finished_at, full_options, feature_level, routing, undiarized_samples, finalized_phrases, redacted_audio, revision, exported_revision, indexed_revision, transcript_fingerprint, further_exports, outage) FROM stdin;
job_0663f7f5072fd9822d5bec510edd64	admin	\N	clip.ogg	job_0663f7f5072fd9822d5bec510edd64/clip.ogg	{"url":"upload:","size":29236,"version":null}	29236	base	{}	t	\N	5964d8d27767e39bbfd0bcaeb34352acf85164e2f36b652768cc35c2475731f4	cancelled	\N	\N	[]	\N	0	{"windows":0,"decoded":0,"cursors":[],"tracks":[],"has_sound":false,"matches_browsers":false}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2027-01-01 01:21:19.235558+00	\N	2027-01-01 01:21:19.336076+00	\N	1	\N	\N	\N	\N	0	0	-1	\N	\N	\N
job_0663f7f509e9352be3df46f300f879	admin	\N	page.mp3	job_0663f7f509e9352be3df46f300f879/page.mp3	{"url":"upload:","size":6,"version":null}	6	base	{}	t	\N	b0e0c305252a6d67b41531b5c6f6d6cc9b5636a97990a267867a2911cdd240cb	failed	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	[]	\N	0	{"windows":0,"decoded":0,"cursors":[],"tracks":[],"has_sound":false,"matches_browsers":false}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2027-01-01 01:21:19.412306+00	2027-01-01 01:21:21.360928+00	2027-01-01 01:21:21.390253+00	\N	1	\N	\N	\N	\N	0	0	-1	\N	\N	\N
job_0663f7f50ce20df4dedfe955a87912	admin	\N	dialogue.ogg	job_0663f7f50ce20df4dedfe955a87912/dialogue.ogg	{"url":"upload:","size":68382,"version":null}	68382	base	{}	t	\N	2ac20f51d6faae03ae70e23c7db81d531e034e430961967540b8d54e27f046e7	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":135688,"cursors":[{"start":135688,"previous_end":135688}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	135688	0	1	{"published":2,"warned":0,"pending":[],"context":{}}	0	1	8.4805	[]	\N	\N	2027-01-01 01:21:19.611241+00	2027-01-01 01:21:21.442341+00	2027-01-01 01:21:23.92326+00	{"speakers":2}	2	\N	0	\N	\N	0	0	0	\N	\N	\N
job_0663f7f5095392af551b59359222fb	sales	\N	upload	job_0663f7f5095392af551b59359222fb/upload	{"url":"upload:","size":29236,"version":null}	29236	base	{"vocabulary":["Ada","Zoë"],"decoding":{"beam_size":2},"priority":3,"metadata":{"case":7},"webhook_url":"http://127.0.0.1:40931/hook"}	t	once	d1727158ba400dbbb82f4e275939c34216b3aa9376fd02e777ea0b19e4d09734	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":60000,"cursors":[{"start":60000,"previous_end":60000}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	60000	0	1	{"published":1,"warned":0,"pending":[],"context":{}}	0	1	3.75	[]	\N	\N	2027-01-01 01:21:19.373882+00	2027-01-01 01:21:21.342226+00	2027-01-01 01:21:22.183362+00	\N	1	\N	\N	\N	\N	0	0	0	\N	\N	\N
job_0663f7f50e03f8c2ed601a3947e8fa	admin	\N	dialogue.ogg	job_0663f7f50e03f8c2ed601a3947e8fa/dialogue.ogg.0.1-end	{"url":"upload:","size":68382,"version":null}	68382	base	{}	t	\N	e4f91774fd2363ccdcbdf0f4151aaf6d8dff322dea5c44fc838607a1f5e94cee	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":135688,"cursors":[{"start":135688,"previous_end":135688}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	134088	0	1	{"published":2,"warned":0,"pending":[],"context":{}}	0	1	8.3805	[]	\N	\N	2027-01-01 01:21:19.681954+00	2027-01-01 01:21:21.639567+00	2027-01-01 01:21:25.003665+00	{"start":0.1,"speakers":2}	2	\N	0	\N	{"version":"0000000000000000023-000000001","channels":1,"size":271376,"spans":1}	3	0	3	\N	\N	\N
job_0663f7f50d85023bf5a51454b013f6	admin	\N	dialogue.ogg	job_0663f7f50d85023bf5a51454b013f6/dialogue.ogg	{"url":"upload:","size":68382,"version":null}	68382	base	{}	t	\N	b6decb88ec4f3ef418be05a84e636f1114296c61f10f4d0d4c497e8230d6e1f9	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":135688,"cursors":[{"start":135688,"previous_end":135688}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	135688	0	1	{"published":2,"warned":0,"pending":[],"context":{}}	0	1	8.4805	[]	\N	\N	2027-01-01 01:21:19.646856+00	2027-01-01 01:21:21.476672+00	2027-01-01 01:21:24.62767+00	{"redact_terms":["sha256:104960e883c6b9892ffde5bf62062259"]}	2	\N	\N	\N	{"version":"0000000000000000019-000000001","channels":1,"size":271376,"spans":1}	0	0	0	\N	\N	\N
job_0663f7f569767623ac558bb0c22673	admin	batch_0663f7f56390d3690a26ef91a0edd8	b.mp3	b.mp3	{"url":"s3://bucket-fa23d13e/in/b.mp3","size":6,"version":"\\"166248a6129a1e4370d20adc2d4c23f3\\""}	6	base	{"output":{"line_width":20,"prefix":"s3://bucket-fa23d13e/out/","formats":["srt"]}}	f	\N	7bac75346349f66779686e5c7143149aa1c7b96cc351de9f3a1ef7ef38cbe88c	failed	unreadable_media	The file cannot be read as audio or video: it is text, such as a web page or a playlist.	[]	\N	0	{"windows":0,"decoded":0,"cursors":[],"tracks":[],"has_sound":false,"matches_browsers":false}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2027-01-01 01:21:25.675123+00	2027-01-01 01:21:25.721311+00	2027-01-01 01:21:25.763421+00	\N	1	\N	\N	\N	\N	0	0	-1	61233cc3467c884731731a64edb2bd407182ae5e1ee816f614c21062638c3ad7	\N	\N
job_0663f7f56975353f5266431881e39c	admin	batch_0663f7f56390d3690a26ef91a0edd8	a.ogg	a.ogg	{"url":"s3://bucket-fa23d13e/in/a.ogg","size":29236,"version":"\\"76e3705fa82e731d7c3fa83a77207a23\\""}	29236	base	{"output":{"line_width":20,"prefix":"s3://bucket-fa23d13e/out/","formats":["srt"]}}	f	\N	1756f77cc88db5586592bccd0527264c7d537a68357815bd2e564a3820cc55a7	succeeded	\N	\N	[]	en	0	{"windows":1,"decoded":60000,"cursors":[{"start":60000,"previous_end":60000}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	60000	0	1	{"published":1,"warned":0,"pending":[],"context":{}}	0	1	3.75	[]	\N	\N	2027-01-01 01:21:25.675123+00	2027-01-01 01:21:25.706051+00	2027-01-01 01:21:26.246128+00	\N	1	\N	\N	\N	\N	0	0	0	d01ded8d4cc97e697fafa17856f3ed1625f00867e86e4ffc1128e465955c2cdd	\N	\N
job_0663f7f574dad7e9e008ffd3fe8894	admin	\N	talk.ogg	job_0663f7f574dad7e9e008ffd3fe8894/talk.ogg	{"url":"upload:","size":123370,"version":null}	123370	base	{"language":"en"}	t	\N	09370d7126d7685114f22c2e3e2e4a6197096a5d522231e2ccff9cf344128f3b	succeeded	\N	\N	[]	en	0	{"windows":3,"decoded":414400,"cursors":[{"start":414400,"previous_end":414400}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	414400	0	3	{"published":3,"warned":0,"pending":[],"context":{}}	1	1	25.9	[]	\N	\N	2027-01-01 01:21:26.415646+00	2027-01-01 01:21:26.440919+00	2027-01-01 01:21:27.478428+00	\N	1	\N	\N	\N	\N	0	0	0	\N	\N	\N
job_0663f7f586001c9ccd751820158cb5	admin	\N	talk.ogg	job_0663f7f586001c9ccd751820158cb5/talk.ogg	{"url":"upload:","size":123370,"version":null}	123370	base	{"language":"en"}	t	\N	09370d7126d7685114f22c2e3e2e4a6197096a5d522231e2ccff9cf344128f3b	running	\N	\N	[]	en	0	{"windows":3,"decoded":414400,"cursors":[{"start":414400,"previous_end":414400}],"tracks":[{"number":0,"language":null,"title":null,"transcribed":true}],"has_sound":true,"matches_browsers":true}	t	414400	104960	1	{"published":1,"warned":0,"pending":[],"context":{}}	1	0.7467181467181467	0	[[1798766487.65266,0.45343629343629344]]	\N	\N	2027-01-01 01:21:27.54146+00	2027-01-01 01:21:27.561426+00	\N	\N	1	\N	\N	\N	\N	0	0	-1	\N	\N	\N
job_0663f7f5c63715d1f7b826038f38ce	admin	\N	clip.ogg	job_0663f7f5c63715d1f7b826038f38ce/clip.ogg	{"url":"upload:","size":29236,"version":null}	29236	base	{}	t	\N	5964d8d27767e39bbfd0bcaeb34352acf85164e2f36b652768cc35c2475731f4	queued	\N	\N	[]	\N	0	{"windows":0,"decoded":0,"cursors":[],"tracks":[],"has_sound":false,"matches_browsers":false}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2027-01-01 01:21:31.749021+00	\N	\N	\N	1	\N	\N	\N	\N	0	0	-1	\N	\N	\N
job_0663f7f5c683fd7d6bb937c0f52910	admin	\N	clip.ogg	job_0663f7f5c683fd7d6bb937c0f52910/clip.ogg	{"url":"upload:","size":29236,"version":null}	29236	base	{}	t	\N	bb041d2f7b974bb6699533fbcb213bcc35447022ac55f8a41a8be22bd9784027	queued	\N	\N	[]	\N	0	{"windows":0,"decoded":0,"cursors":[],"tracks":[],"has_sound":false,"matches_browsers":false}	f	0	0	0	{"published":0,"warned":0,"pending":[],"context":{}}	0	0	0	[]	\N	\N	2027-01-01 01:21:31.772017+00	\N	\N	{"redact_terms":["sha256:3693303cc0c89f46ce54633ed5ed8fd4"],"spelling":{"sha256:77dfbd4e98cd161899383497233a8b75":""}}	2	\N	\N	0	\N	0	0	-1	\N	\N	\N
\.


--
-- Data for Name: keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.keys (id, tenant, label, digest, ending, created_at, revoked_at) FROM stdin;
key_0663f7f4b63459cf3226e385f7d5a6	sales		ef3f54104974ff45f01ce3e176e011a2a8484efaca28943fe26f4bb5e1c86da7	gxjQ	2027-01-01 01:21:13.917952+00	\N
key_0663f7f4d7d63738afb95f346398c5	admin	Grüße	59ad1a60eae3ee79995e043ba1a611f3987dff76f9b13d355f2b04d9427c9853	o21o	2027-01-01 01:21:16.124005+00	\N
key_0663f7f4cc26e7039ebba2325f4c72	sales		1d5c891f4702654b504d0d3b4a0f10e2f32f602ee968cc7c5673b1743e114783	VJHM	2027-01-01 01:21:15.357099+00	2027-01-01 01:21:16.904368+00
\.


--
-- Data for Name: passages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.passages (id, job_id, last_segment, lexemes, passage) FROM stdin;
1	job_0663f7f5095392af551b59359222fb	1	'p1538f47d' 'p3741fe0' 'p3a7535cc' 'p5e4ef18e' 'p808d5c64' 'p8d4ba5cb' 'p9c0ae762' 'pcff22eab' 'pdf5a17c5' 't6b817044' 'wa' 'wand' 'wfor' 'whave' 'whome' 'wjourney' 'wlistening' 'wsafe' 'wthank' 'wyou'	{"segments":[[1,0.32,3.16,0,null,"Thank you for listening and have a safe journey home."]],"following":{"0":""}}
2	job_0663f7f50ce20df4dedfe955a87912	2	'p18a02d5d' 'p2bea1689' 'p433bf2ec' 'p59251522' 'p649d79cf' 'p67adc0e4' 'p808d5c64' 'p82f517ad' 'p945b4df4' 'pa0baff14' 'pafc62d84' 'pb1b43b95' 'pb8fa9838' 'pc39ef50b' 'pcf4b251c' 'pdd43b5b9' 'pe61a5e69' 'pf367a2ee' 's71beeff9' 'se8b7be43' 't880e0d76' 'wand' 'wfrom' 'wgood' 'wharvard' 'whear' 'wis' 'wmorning' 'woffice' 'wreport' 'wthank' 'wthat' 'wthe' 'wto' 'wweekly' 'wwelcome' 'wyou'	{"segments":[[1,0.32,4.42,0,"A","Good morning, and welcome to the weekly report from the Harvard office."],[2,6.08,7.92,0,"B","Thank you, that is good to hear."]],"following":{"0":""}}
3	job_0663f7f50e03f8c2ed601a3947e8fa	2	'p17f567f5' 'p2bea1689' 'p59251522' 'p5f31e0ea' 'p649d79cf' 'p67adc0e4' 'p808d5c64' 'p82f517ad' 'p945b4df4' 'pa0baff14' 'pafc62d84' 'pb1b43b95' 'pb8fa9838' 'pcf4b251c' 'pdd43b5b9' 'pded5077a' 'pe61a5e69' 'pf367a2ee' 's71beeff9' 's799ad62b' 't880e0d76' 'wand' 'wdaily' 'wfrom' 'wgood' 'wharvard' 'whear' 'wis' 'wmorning' 'woffice' 'wreport' 'wthank' 'wthat' 'wthe' 'wto' 'wwelcome' 'wxredactedx' 'wyou'	{"segments":[[1,0.324,4.42,0,"Zoë","[REDACTED] morning, and welcome to the daily report from the Harvard office."],[2,6.052,7.94,0,"B","Thank you, that is good to hear."]],"following":{"0":""}}
4	job_0663f7f50d85023bf5a51454b013f6	2	'p18a02d5d' 'p2bea1689' 'p59251522' 'p649d79cf' 'p67adc0e4' 'p808d5c64' 'p82f517ad' 'p945b4df4' 'p9b86e428' 'pa0baff14' 'pafc62d84' 'pb8fa9838' 'pbc8fe0c3' 'pcf4b251c' 'pdd43b5b9' 'pe61a5e69' 'pf367a2ee' 't880e0d76' 'wand' 'wfrom' 'wgood' 'wharvard' 'whear' 'wis' 'wmorning' 'woffice' 'wthank' 'wthat' 'wthe' 'wto' 'wwelcome' 'wxredactedx' 'wyou'	{"segments":[[1,0.32,4.42,0,null,"Good morning, and welcome to the [REDACTED] from the Harvard office."],[2,6.08,7.92,0,null,"Thank you, that is good to hear."]],"following":{"0":""}}
5	job_0663f7f56975353f5266431881e39c	1	'p1538f47d' 'p3741fe0' 'p3a7535cc' 'p5e4ef18e' 'p808d5c64' 'p8d4ba5cb' 'p9c0ae762' 'pcff22eab' 'pdf5a17c5' 't880e0d76' 'wa' 'wand' 'wfor' 'whave' 'whome' 'wjourney' 'wlistening' 'wsafe' 'wthank' 'wyou'	{"segments":[[1,0.32,3.18,0,null,"Thank you for listening and have a safe journey home."]],"following":{"0":""}}
6	job_0663f7f574dad7e9e008ffd3fe8894	3	'p11f5d64' 'p1538f47d' 'p2c5c2f71' 'p2d8fd01a' 'p32e49586' 'p3741fe0' 'p3a7535cc' 'p3a977cda' 'p3f18a2dd' 'p5010fc85' 'p5e4ef18e' 'p615fbae6' 'p762fc688' 'p808d5c64' 'p8d4ba5cb' 'p98108cdc' 'p989779aa' 'p9c0ae762' 'p9d5ca718' 'pa01e60' 'pa6320a33' 'paaf1c787' 'pbcae063' 'pcff22eab' 'pd20d8af6' 'pdea9f0da' 'pdf5a17c5' 'pe43467ac' 'pf79ddf89' 't880e0d76' 'wa' 'wand' 'wbe' 'wbecause' 'wbefore' 'wbridge' 'wclosed' 'wcomes' 'wfor' 'whave' 'whome' 'wit' 'wjourney' 'wlistening' 'wmonday' 'wold' 'won' 'wpaint' 'wsafe' 'wthank' 'wthe' 'wto' 'wwill' 'wwinter' 'wworkers' 'wyou'	{"segments":[[1,0.32,3.18,0,null,"Thank you for listening and have a safe journey home."],[2,10.048,15.508,0,null,"The old bridge will be closed on Monday because the workers have to paint it before the winter comes."],[3,22.464,25.344,0,null,"Thank you for listening and have a safe journey home."]],"following":{"0":""}}
\.


--
-- Data for Name: phrases; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.phrases (job_id, id, phrase) FROM stdin;
\.


--
-- Data for Name: redactions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.redactions (job_id, id, span) FROM stdin;
job_0663f7f50d85023bf5a51454b013f6	1	{"start":2.2,"end":2.98,"kind":"term","silent_start":1.95,"silent_end":3.23,"channel":-1}
job_0663f7f50e03f8c2ed601a3947e8fa	1	{"start":0.324,"end":0.42,"kind":"edit","silent_start":0.07400000000000001,"silent_end":0.6699999999999999,"channel":-1}
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.revisions (job_id, id, key_id, created_at, edits, changed_segments, speaker_names) FROM stdin;
job_0663f7f50e03f8c2ed601a3947e8fa	1	key_0663f7f4d7d63738afb95f346398c5	2027-01-01 01:21:25.086536+00	[{"op":"replace","find":"weekly","with":"daily"}]	1	{"names":{},"reassigned":false}
job_0663f7f50e03f8c2ed601a3947e8fa	2	key_0663f7f4d7d63738afb95f346398c5	2027-01-01 01:21:25.100895+00	[{"op":"rename_speaker","speaker":"A","name":"Zoë"}]	0	{"names":{"A":"Zoë"},"reassigned":false}
job_0663f7f50e03f8c2ed601a3947e8fa	3	key_0663f7f4d7d63738afb95f346398c5	2027-01-01 01:21:25.109177+00	[{"op":"redact","start":0.324,"end":0.42}]	0	{"names":{"A":"Zoë"},"reassigned":false}
\.


--
-- Data for Name: schema_compatibility; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_compatibility (revision, oldest_compatible) FROM stdin;
0007	0001
\.


--
-- Data for Name: segments; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.segments (job_id, id, start, "end", text, language, channel, words, tokens, avg_logprob, no_speech_prob, compression_ratio, temperature, speaker) FROM stdin;
job_0663f7f5095392af551b59359222fb	1	0.32	3.16	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.46,"probability":0.9761},{"word":" you","start":0.46,"end":0.66,"probability":0.9924},{"word":" for","start":0.66,"end":0.86,"probability":0.9947},{"word":" listening","start":0.86,"end":1.3,"probability":0.9943},{"word":" and","start":1.3,"end":1.74,"probability":0.7223},{"word":" have","start":1.74,"end":1.9,"probability":0.9965},{"word":" a","start":1.9,"end":2.06,"probability":0.9689},{"word":" safe","start":2.06,"end":2.3,"probability":0.9827},{"word":" journey","start":2.3,"end":2.78,"probability":0.9909},{"word":" home.","start":2.78,"end":3.16,"probability":0.9981}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0446	0.0045	0.9	0	\N
job_0663f7f50ce20df4dedfe955a87912	1	0.32	4.42	Good morning, and welcome to the weekly report from the Harvard office.	en	\N	[{"word":"Good","start":0.32,"end":0.42,"probability":0.9428,"speaker":"A"},{"word":" morning,","start":0.42,"end":0.84,"probability":0.8653,"speaker":"A"},{"word":" and","start":1.312,"end":1.44,"probability":0.9949,"speaker":"A"},{"word":" welcome","start":1.44,"end":1.8,"probability":0.9959,"speaker":"A"},{"word":" to","start":1.8,"end":2.1,"probability":0.9968,"speaker":"A"},{"word":" the","start":2.1,"end":2.2,"probability":0.9846,"speaker":"A"},{"word":" weekly","start":2.2,"end":2.46,"probability":0.8752,"speaker":"A"},{"word":" report","start":2.46,"end":2.98,"probability":0.9836,"speaker":"A"},{"word":" from","start":2.98,"end":3.4,"probability":0.985,"speaker":"A"},{"word":" the","start":3.4,"end":3.56,"probability":0.9827,"speaker":"A"},{"word":" Harvard","start":3.56,"end":3.76,"probability":0.3215,"speaker":"A"},{"word":" office.","start":3.76,"end":4.42,"probability":0.763,"speaker":"A"}]	[2205,2446,11,293,2928,281,264,12460,2275,490,264,13378,3398,13]	-0.1603	0.0194	1.129	0	A
job_0663f7f50ce20df4dedfe955a87912	2	6.08	7.92	Thank you, that is good to hear.	en	\N	[{"word":"Thank","start":6.08,"end":6.3,"probability":0.8334,"speaker":"B"},{"word":" you,","start":6.3,"end":6.64,"probability":0.9526,"speaker":"B"},{"word":" that","start":6.82,"end":6.98,"probability":0.8209,"speaker":"B"},{"word":" is","start":6.98,"end":7.2,"probability":0.9671,"speaker":"B"},{"word":" good","start":7.2,"end":7.4,"probability":0.9697,"speaker":"B"},{"word":" to","start":7.4,"end":7.64,"probability":0.9485,"speaker":"B"},{"word":" hear.","start":7.64,"end":7.92,"probability":0.9958,"speaker":"B"}]	[1044,291,11,300,307,665,281,1568,13]	-0.1603	0.0194	1.129	0	B
job_0663f7f50d85023bf5a51454b013f6	1	0.32	4.42	Good morning, and welcome to the [REDACTED] from the Harvard office.	en	\N	[{"word":"Good","start":0.32,"end":0.42,"probability":0.9428},{"word":" morning,","start":0.42,"end":0.84,"probability":0.8653},{"word":" and","start":1.312,"end":1.44,"probability":0.9949},{"word":" welcome","start":1.44,"end":1.8,"probability":0.9959},{"word":" to","start":1.8,"end":2.1,"probability":0.9968},{"word":" the","start":2.1,"end":2.2,"probability":0.9846},{"word":" [REDACTED]","start":2.2,"end":2.98,"probability":0.8752},{"word":" from","start":2.98,"end":3.4,"probability":0.985},{"word":" the","start":3.4,"end":3.56,"probability":0.9827},{"word":" Harvard","start":3.56,"end":3.76,"probability":0.3215},{"word":" office.","start":3.76,"end":4.42,"probability":0.763}]	[2205,2446,11,293,2928,281,264,490,264,13378,3398,13]	-0.1603	0.0194	1.129	0	\N
job_0663f7f50d85023bf5a51454b013f6	2	6.08	7.92	Thank you, that is good to hear.	en	\N	[{"word":"Thank","start":6.08,"end":6.3,"probability":0.8334},{"word":" you,","start":6.3,"end":6.64,"probability":0.9526},{"word":" that","start":6.82,"end":6.98,"probability":0.8209},{"word":" is","start":6.98,"end":7.2,"probability":0.9671},{"word":" good","start":7.2,"end":7.4,"probability":0.9697},{"word":" to","start":7.4,"end":7.64,"probability":0.9485},{"word":" hear.","start":7.64,"end":7.92,"probability":0.9958}]	[1044,291,11,300,307,665,281,1568,13]	-0.1603	0.0194	1.129	0	\N
job_0663f7f50e03f8c2ed601a3947e8fa	2	6.052	7.94	Thank you, that is good to hear.	en	\N	[{"word":"Thank","start":6.052,"end":6.3,"probability":0.8505,"speaker":"B"},{"word":" you,","start":6.3,"end":6.66,"probability":0.9496,"speaker":"B"},{"word":" that","start":6.84,"end":6.98,"probability":0.6789,"speaker":"B"},{"word":" is","start":6.98,"end":7.2,"probability":0.9549,"speaker":"B"},{"word":" good","start":7.2,"end":7.42,"probability":0.9599,"speaker":"B"},{"word":" to","start":7.42,"end":7.62,"probability":0.9637,"speaker":"B"},{"word":" hear.","start":7.62,"end":7.94,"probability":0.9951,"speaker":"B"}]	[1044,291,11,300,307,665,281,1568,13]	-0.1664	0.0161	1.129	0	B
job_0663f7f50e03f8c2ed601a3947e8fa	1	0.324	4.42	[REDACTED] morning, and welcome to the weekly report from the Harvard office.	en	\N	[{"word":"[REDACTED]","start":0.324,"end":0.42,"probability":0.9412,"speaker":"A"},{"word":" morning,","start":0.42,"end":0.84,"probability":0.8561,"speaker":"A"},{"word":" and","start":1.316,"end":1.44,"probability":0.9949,"speaker":"A"},{"word":" welcome","start":1.44,"end":1.8,"probability":0.9961,"speaker":"A"},{"word":" to","start":1.8,"end":2.1,"probability":0.9962,"speaker":"A"},{"word":" the","start":2.1,"end":2.22,"probability":0.988,"speaker":"A"},{"word":" weekly","start":2.22,"end":2.48,"probability":0.8573,"speaker":"A"},{"word":" report","start":2.48,"end":3.0,"probability":0.9813,"speaker":"A"},{"word":" from","start":3.0,"end":3.4,"probability":0.988,"speaker":"A"},{"word":" the","start":3.4,"end":3.54,"probability":0.978,"speaker":"A"},{"word":" Harvard","start":3.54,"end":3.76,"probability":0.3962,"speaker":"A"},{"word":" office.","start":3.76,"end":4.42,"probability":0.7476,"speaker":"A"}]	[]	-0.1664	0.0161	1.129	0	A
job_0663f7f56975353f5266431881e39c	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.46,"probability":0.9184},{"word":" you","start":0.46,"end":0.66,"probability":0.9853},{"word":" for","start":0.66,"end":0.88,"probability":0.9938},{"word":" listening","start":0.88,"end":1.32,"probability":0.9946},{"word":" and","start":1.32,"end":1.74,"probability":0.7321},{"word":" have","start":1.74,"end":1.92,"probability":0.9969},{"word":" a","start":1.92,"end":2.1,"probability":0.9706},{"word":" safe","start":2.1,"end":2.32,"probability":0.9864},{"word":" journey","start":2.32,"end":2.76,"probability":0.9935},{"word":" home.","start":2.76,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0587	0.0113	0.9	0	\N
job_0663f7f574dad7e9e008ffd3fe8894	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.46,"probability":0.9184},{"word":" you","start":0.46,"end":0.66,"probability":0.9853},{"word":" for","start":0.66,"end":0.88,"probability":0.9938},{"word":" listening","start":0.88,"end":1.32,"probability":0.9946},{"word":" and","start":1.32,"end":1.74,"probability":0.7321},{"word":" have","start":1.74,"end":1.92,"probability":0.9969},{"word":" a","start":1.92,"end":2.1,"probability":0.9706},{"word":" safe","start":2.1,"end":2.32,"probability":0.9864},{"word":" journey","start":2.32,"end":2.76,"probability":0.9935},{"word":" home.","start":2.76,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0587	0.0113	0.9	0	\N
job_0663f7f574dad7e9e008ffd3fe8894	2	10.048	15.508	The old bridge will be closed on Monday because the workers have to paint it before the winter comes.	en	\N	[{"word":"The","start":10.048,"end":10.148,"probability":0.9621},{"word":" old","start":10.148,"end":10.428,"probability":0.9229},{"word":" bridge","start":10.428,"end":10.808,"probability":0.9683},{"word":" will","start":10.808,"end":11.068,"probability":0.9899},{"word":" be","start":11.068,"end":11.168,"probability":0.9973},{"word":" closed","start":11.168,"end":11.508,"probability":0.9948},{"word":" on","start":11.508,"end":11.808,"probability":0.994},{"word":" Monday","start":11.808,"end":12.188,"probability":0.9909},{"word":" because","start":12.188,"end":12.448,"probability":0.7661},{"word":" the","start":12.928,"end":13.168,"probability":0.9911},{"word":" workers","start":13.168,"end":13.468,"probability":0.9886},{"word":" have","start":13.468,"end":13.728,"probability":0.9949},{"word":" to","start":13.728,"end":13.928,"probability":0.9953},{"word":" paint","start":13.928,"end":14.128,"probability":0.9975},{"word":" it","start":14.128,"end":14.328,"probability":0.9945},{"word":" before","start":14.328,"end":14.608,"probability":0.9975},{"word":" the","start":14.608,"end":14.808,"probability":0.996},{"word":" winter","start":14.808,"end":15.068,"probability":0.9936},{"word":" comes.","start":15.068,"end":15.508,"probability":0.9968}]	[440,1331,7283,486,312,5395,322,8138,570,264,5600,362,281,4225,309,949,264,6355,1487,13]	-0.0273	0.0117	1.1724	0	\N
job_0663f7f574dad7e9e008ffd3fe8894	3	22.464	25.344	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":22.464,"end":22.604,"probability":0.9173},{"word":" you","start":22.604,"end":22.824,"probability":0.9882},{"word":" for","start":22.824,"end":23.024,"probability":0.9946},{"word":" listening","start":23.024,"end":23.464,"probability":0.9953},{"word":" and","start":23.464,"end":23.904,"probability":0.8021},{"word":" have","start":23.904,"end":24.064,"probability":0.9965},{"word":" a","start":24.064,"end":24.324,"probability":0.9578},{"word":" safe","start":24.324,"end":24.464,"probability":0.9855},{"word":" journey","start":24.464,"end":24.924,"probability":0.9932},{"word":" home.","start":24.924,"end":25.344,"probability":0.9965}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0541	0.0135	0.9	0	\N
job_0663f7f586001c9ccd751820158cb5	1	0.32	3.18	Thank you for listening and have a safe journey home.	en	\N	[{"word":"Thank","start":0.32,"end":0.46,"probability":0.9184},{"word":" you","start":0.46,"end":0.66,"probability":0.9853},{"word":" for","start":0.66,"end":0.88,"probability":0.9938},{"word":" listening","start":0.88,"end":1.32,"probability":0.9946},{"word":" and","start":1.32,"end":1.74,"probability":0.7321},{"word":" have","start":1.74,"end":1.92,"probability":0.9969},{"word":" a","start":1.92,"end":2.1,"probability":0.9706},{"word":" safe","start":2.1,"end":2.32,"probability":0.9864},{"word":" journey","start":2.32,"end":2.76,"probability":0.9935},{"word":" home.","start":2.76,"end":3.18,"probability":0.9972}]	[1044,291,337,4764,293,362,257,3273,4671,1280,13]	-0.0587	0.0113	0.9	0	\N
\.


--
-- Data for Name: speakers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.speakers (job_id, id, speaker) FROM stdin;
job_0663f7f50ce20df4dedfe955a87912	0	{"name":"A","talk_seconds":4.7,"turns":[[0.0,4.7]]}
job_0663f7f50ce20df4dedfe955a87912	1	{"name":"B","talk_seconds":2.22,"turns":[[5.95,8.17]]}
job_0663f7f50e03f8c2ed601a3947e8fa	0	{"name":"A","talk_seconds":4.6,"turns":[[0.1,4.7]]}
job_0663f7f50e03f8c2ed601a3947e8fa	1	{"name":"B","talk_seconds":2.19,"turns":[[5.96,8.15]]}
\.


--
-- Data for Name: steps; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.steps (id, job_id, batch_id, webhook_id, kind, number, state, model, short, rank, tenant, turn, ready_at, token, attempts, setbacks, worker, lease_until, "window", reading, done_at, lost_leases, lost_by) FROM stdin;
2	job_0663f7f5095392af551b59359222fb	\N	\N	prepare	0	done	base	t	-3	sales	1798766479373882	2027-01-01 01:21:19.373882+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:21.436055+00	0	\N
7	job_0663f7f509e9352be3df46f300f879	\N	\N	clean	0	done	base	t	0	admin	0	2027-01-01 01:21:21.390253+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:21.458661+00	0	\N
4	job_0663f7f50ce20df4dedfe955a87912	\N	\N	prepare/2	0	done	base	t	0	admin	1798766479611241	2027-01-01 01:21:19.611241+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:21.571385+00	0	\N
5	job_0663f7f50d85023bf5a51454b013f6	\N	\N	prepare/2	0	done	base	t	0	admin	1798766479646856	2027-01-01 01:21:19.646856+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:21.60458+00	0	\N
6	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	prepare/2	0	done	base	t	0	admin	1798766479681954	2027-01-01 01:21:19.681954+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:21.739944+00	0	\N
8	job_0663f7f5095392af551b59359222fb	\N	\N	transcribe	0	done	base	t	-3	sales	0	2027-01-01 01:21:21.436055+00	1	1	0	vm-566f3644	\N	{"start":0,"end":60000,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":60000,"block":"work/job_0663f7f5095392af551b59359222fb/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:22.183362+00	0	\N
14	job_0663f7f5095392af551b59359222fb	\N	\N	clean	0	done	base	t	-3	sales	0	2027-01-01 01:21:22.183362+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:22.284684+00	0	\N
9	job_0663f7f50ce20df4dedfe955a87912	\N	\N	diarize/2	0	done	base	t	0	admin	1798766481571385	2027-01-01 01:21:21.571385+00	1	1	0	vm-566f3644	\N	{"start":0,"end":135688,"speech":[[5120,16384],[20992,73728],[97280,106496],[110080,130048]],"channel":null,"overlap":0,"horizon":135688,"block":"work/job_0663f7f50ce20df4dedfe955a87912/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:22.800951+00	0	\N
12	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	diarize/2	0	done	base	t	0	admin	1798766481739944	2027-01-01 01:21:21.739944+00	1	1	0	vm-566f3644	\N	{"start":1600,"end":135688,"speech":[[3584,14848],[19456,72192],[95232,105472],[108544,128512]],"channel":null,"overlap":0,"horizon":135688,"block":"work/job_0663f7f50e03f8c2ed601a3947e8fa/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:23.493657+00	0	\N
10	job_0663f7f50ce20df4dedfe955a87912	\N	\N	transcribe/2	0	done	base	t	0	admin	0	2027-01-01 01:21:21.571385+00	1	1	0	vm-566f3644	\N	{"start":0,"end":135688,"speech":[[5120,16384],[20992,73728],[97280,106496],[110080,130048]],"channel":null,"overlap":0,"horizon":135688,"block":"work/job_0663f7f50ce20df4dedfe955a87912/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:23.707324+00	0	\N
16	job_0663f7f50ce20df4dedfe955a87912	\N	\N	finalize/2	0	done	base	t	0	admin	1798766483707324	2027-01-01 01:21:23.707324+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:23.92326+00	0	\N
17	job_0663f7f50ce20df4dedfe955a87912	\N	\N	clean/2	0	done	base	t	0	admin	0	2027-01-01 01:21:23.92326+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:24.018768+00	0	\N
11	job_0663f7f50d85023bf5a51454b013f6	\N	\N	transcribe/2	0	done	base	t	0	admin	0	2027-01-01 01:21:21.60458+00	1	1	0	vm-566f3644	\N	{"start":0,"end":135688,"speech":[[5120,16384],[20992,73728],[97280,106496],[110080,130048]],"channel":null,"overlap":0,"horizon":135688,"block":"work/job_0663f7f50d85023bf5a51454b013f6/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:24.388119+00	0	\N
18	job_0663f7f50d85023bf5a51454b013f6	\N	\N	finalize/2	0	done	base	t	0	admin	1798766484388119	2027-01-01 01:21:24.388119+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:24.468909+00	0	\N
15	\N	\N	msg_0663f7f53474688cf8dda517ec1b57	notify	0	waiting		f	0	sales	1798766494596151	2027-01-01 01:21:34.596151+00	2	0	0	\N	\N	\N	\N	\N	0	\N
19	job_0663f7f50d85023bf5a51454b013f6	\N	\N	silence/2	0	done	base	t	0	admin	1798766484468909	2027-01-01 01:21:24.468909+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:24.62767+00	0	\N
20	job_0663f7f50d85023bf5a51454b013f6	\N	\N	clean/2	0	done	base	t	0	admin	0	2027-01-01 01:21:24.62767+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:24.661651+00	0	\N
13	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	transcribe/2	0	done	base	t	0	admin	0	2027-01-01 01:21:21.739944+00	1	1	0	vm-566f3644	\N	{"start":1600,"end":135688,"speech":[[3584,14848],[19456,72192],[95232,105472],[108544,128512]],"channel":null,"overlap":0,"horizon":135688,"block":"work/job_0663f7f50e03f8c2ed601a3947e8fa/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:24.950256+00	0	\N
21	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	finalize/2	0	done	base	t	0	admin	1798766484950256	2027-01-01 01:21:24.950256+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:25.003665+00	0	\N
22	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	clean/2	0	done	base	t	0	admin	0	2027-01-01 01:21:25.003665+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:25.018135+00	0	\N
23	job_0663f7f50e03f8c2ed601a3947e8fa	\N	\N	silence/2	0	done	base	t	0	admin	1798766485109177	2027-01-01 01:21:25.109177+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:25.216526+00	0	\N
24	\N	batch_0663f7f56390d3690a26ef91a0edd8	\N	list	0	held		f	0	admin	1798766485675123	2027-01-01 01:21:25.675123+00	1	0	0	\N	\N	\N	\N	\N	0	\N
25	job_0663f7f56975353f5266431881e39c	\N	\N	prepare	0	done	base	f	0	admin	1798766485675123	2027-01-01 01:21:25.675123+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:25.781311+00	0	\N
27	job_0663f7f569767623ac558bb0c22673	\N	\N	clean	0	done	base	f	0	admin	0	2027-01-01 01:21:25.763421+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:25.819902+00	0	\N
28	job_0663f7f56975353f5266431881e39c	\N	\N	transcribe	0	done	base	f	0	admin	0	2027-01-01 01:21:25.781311+00	1	1	0	vm-566f3644	\N	{"start":0,"end":60000,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":60000,"block":"work/job_0663f7f56975353f5266431881e39c/0/0.pcm","offset":0,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:26.170932+00	0	\N
29	job_0663f7f56975353f5266431881e39c	\N	\N	export	0	done	base	f	0	admin	1798766486170932	2027-01-01 01:21:26.170932+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:26.246128+00	0	\N
30	job_0663f7f56975353f5266431881e39c	\N	\N	clean	0	done	base	f	0	admin	0	2027-01-01 01:21:26.246128+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:26.281369+00	0	\N
31	job_0663f7f574dad7e9e008ffd3fe8894	\N	\N	prepare	0	done	base	t	0	admin	1798766486415646	2027-01-01 01:21:26.415646+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:26.519807+00	0	\N
33	job_0663f7f574dad7e9e008ffd3fe8894	\N	\N	transcribe	1	done	base	t	0	admin	0	2027-01-01 01:21:26.519807+00	1	1	0	vm-566f3644	\N	{"start":154368,"end":259328,"speech":[[6400,44800],[49920,98560]],"channel":null,"overlap":0,"horizon":353024,"block":"work/job_0663f7f574dad7e9e008ffd3fe8894/0/0.pcm","offset":120320,"ends_block":false,"gains":[]}	\N	2027-01-01 01:21:27.214729+00	0	\N
34	job_0663f7f574dad7e9e008ffd3fe8894	\N	\N	transcribe	2	done	base	t	0	admin	0	2027-01-01 01:21:26.519807+00	1	1	0	vm-566f3644	\N	{"start":353024,"end":414400,"speech":[[6400,25856],[27904,55040]],"channel":null,"overlap":0,"horizon":414400,"block":"work/job_0663f7f574dad7e9e008ffd3fe8894/0/0.pcm","offset":330240,"ends_block":true,"gains":[]}	\N	2027-01-01 01:21:27.478428+00	0	\N
35	job_0663f7f574dad7e9e008ffd3fe8894	\N	\N	clean	0	done	base	t	0	admin	0	2027-01-01 01:21:27.478428+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:27.510344+00	0	\N
36	job_0663f7f586001c9ccd751820158cb5	\N	\N	prepare	0	done	base	t	0	admin	1798766487541460	2027-01-01 01:21:27.54146+00	1	1	0	vm-566f3644	\N	\N	\N	2027-01-01 01:21:27.638652+00	0	\N
40	job_0663f7f5c63715d1f7b826038f38ce	\N	\N	prepare	0	waiting	base	t	0	admin	1798766491749021	2027-01-01 01:21:31.749021+00	0	0	0	\N	\N	\N	\N	\N	0	\N
32	job_0663f7f574dad7e9e008ffd3fe8894	\N	\N	transcribe	0	done	base	t	0	admin	0	2027-01-01 01:21:26.519807+00	1	1	0	vm-566f3644	\N	{"start":0,"end":60160,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":154368,"block":"work/job_0663f7f574dad7e9e008ffd3fe8894/0/0.pcm","offset":0,"ends_block":false,"gains":[]}	\N	2027-01-01 01:21:26.84597+00	0	\N
37	job_0663f7f586001c9ccd751820158cb5	\N	\N	transcribe	0	done	base	t	0	admin	0	2027-01-01 01:21:27.638652+00	1	1	0	vm-566f3644	\N	{"start":0,"end":60160,"speech":[[5120,24576],[26624,53760]],"channel":null,"overlap":0,"horizon":154368,"block":"work/job_0663f7f586001c9ccd751820158cb5/0/0.pcm","offset":0,"ends_block":false,"gains":[]}	\N	2027-01-01 01:21:27.931016+00	0	\N
38	job_0663f7f586001c9ccd751820158cb5	\N	\N	transcribe	1	leased	base	t	0	admin	0	2027-01-01 01:21:27.638652+00	1	1	0	vm-566f3644	2027-01-01 01:23:27.938001+00	{"start":154368,"end":259328,"speech":[[6400,44800],[49920,98560]],"channel":null,"overlap":0,"horizon":353024,"block":"work/job_0663f7f586001c9ccd751820158cb5/0/0.pcm","offset":120320,"ends_block":false,"gains":[]}	\N	\N	0	\N
39	job_0663f7f586001c9ccd751820158cb5	\N	\N	transcribe	2	done	base	t	0	admin	0	2027-01-01 01:21:27.638652+00	1	1	0	vm-f540cd36	\N	{"start":353024,"end":414400,"speech":[[6400,25856],[27904,55040]],"channel":null,"overlap":0,"horizon":414400,"block":"work/job_0663f7f586001c9ccd751820158cb5/0/0.pcm","offset":330240,"ends_block":true,"gains":[]}	{"phrases":[{"pieces":[{"text":" Thank","tokens":[1044],"start":0.4,"end":0.54,"probability":0.9173},{"text":" you","tokens":[291],"start":0.54,"end":0.76,"probability":0.9882},{"text":" for","tokens":[337],"start":0.76,"end":0.96,"probability":0.9946},{"text":" listening","tokens":[4764],"start":0.96,"end":1.4000000000000001,"probability":0.9953},{"text":" and","tokens":[293],"start":1.4000000000000001,"end":1.84,"probability":0.8021},{"text":" have","tokens":[362],"start":1.84,"end":2.0,"probability":0.9965},{"text":" a","tokens":[257],"start":2.0,"end":2.2600000000000002,"probability":0.9578},{"text":" safe","tokens":[3273],"start":2.2600000000000002,"end":2.4,"probability":0.9855},{"text":" journey","tokens":[4671],"start":2.4,"end":2.86,"probability":0.9932},{"text":" home.","tokens":[1280,13],"start":2.86,"end":3.2800000000000002,"probability":0.9965}],"language":"en","avg_logprob":-0.0541,"no_speech_prob":0.0135,"compression_ratio":0.9,"temperature":0.0,"channel":null}],"warnings":[]}	2027-01-01 01:21:31.621543+00	0	\N
41	job_0663f7f5c683fd7d6bb937c0f52910	\N	\N	prepare/2	0	waiting	base	t	0	admin	1798766491772017	2027-01-01 01:21:31.772017+00	0	0	0	\N	\N	\N	\N	\N	0	\N
\.


--
-- Data for Name: tenants; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tenants (name, limits, webhook_secret, audio_seconds) FROM stdin;
sales	{"source_buckets":["bucket-fa23d13e"],"max_priority":7}	whsec_7IzIcq9pZavaaOtqNkLS5bNkqmQP1fUsFEZG44SY3hI=	3.75
admin	\N	whsec_LbXdV49Q4K2wuaAIg7BmTymqp71FpdXtp0SM3xVurFE=	54.991499999999995
\.


--
-- Data for Name: throughput; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.throughput (minute, worker, audio_seconds) FROM stdin;
\.


--
-- Data for Name: voices; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.voices (job_id, id, voices) FROM stdin;
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (id, tenant, job_id, batch_id, type, url, body, state, tries, deliveries, created_at) FROM stdin;
msg_0663f7f53474688cf8dda517ec1b57	sales	job_0663f7f5095392af551b59359222fb	\N	job.succeeded	http://127.0.0.1:40931/hook	{"type":"job.succeeded","timestamp":"2027-01-01T01:21:22.183362Z","data":{"id":"job_0663f7f5095392af551b59359222fb","tenant":"sales","batch_id":null,"name":"upload","state":"succeeded","language":"en","duration":3.75,"metadata":{"case":7},"error":null,"exports":[]}}	pending	2	[{"at":"2027-01-01T01:21:22.381336Z","status":503,"error":"The receiver answered with status 503."},{"at":"2027-01-01T01:21:24.596151Z","status":503,"error":"The receiver answered with status 503."}]	2027-01-01 01:21:22.183362+00
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.workers (id, roles, model, device, speed, started_at, seen_at, alive_until, feature_level) FROM stdin;
vm-566f3644	["prepare","transcribe","deliver"]	base	cpu	0	2027-01-01 01:21:21.019055+00	2027-01-01 01:21:21.117957+00	2027-01-01 01:23:21.117957+00	2
vm-f540cd36	["prepare","transcribe","deliver"]	base	cpu	0	2027-01-01 01:21:30.838285+00	2027-01-01 01:21:30.904728+00	2027-01-01 01:23:30.904728+00	2
\.


--
-- Data for Name: write_checks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.write_checks (checked_at) FROM stdin;
2027-01-01 01:21:29.15893+00
\.


--
-- Name: attempts_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.attempts_id_seq', 2, true);


--
-- Name: passages_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.passages_id_seq', 6, true);


--
-- Name: steps_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.steps_id_seq', 41, true);


--
-- Name: alembic_version alembic_version_pkc; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);


--
-- Name: attempts attempts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (id);


--
-- Name: batches batches_idempotency; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_idempotency UNIQUE (tenant, idempotency_key);


--
-- Name: batches batches_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (id);


--
-- Name: edited_segments edited_segments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.edited_segments
    ADD CONSTRAINT edited_segments_pkey PRIMARY KEY (job_id, id, revision);


--
-- Name: entries entries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (batch_id, number);


--
-- Name: expired expired_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.expired
    ADD CONSTRAINT expired_pkey PRIMARY KEY (fingerprint);


--
-- Name: jobs jobs_idempotency; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_idempotency UNIQUE (tenant, idempotency_key);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);


--
-- Name: keys keys_by_digest; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_by_digest UNIQUE (digest);


--
-- Name: keys keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);


--
-- Name: passages passages_in_order; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_in_order UNIQUE (job_id, last_segment);


--
-- Name: passages passages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (id);


--
-- Name: phrases phrases_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.phrases
    ADD CONSTRAINT phrases_pkey PRIMARY KEY (job_id, id);


--
-- Name: redactions redactions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.redactions
    ADD CONSTRAINT redactions_pkey PRIMARY KEY (job_id, id);


--
-- Name: revisions revisions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (job_id, id);


--
-- Name: schema_compatibility schema_compatibility_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.schema_compatibility
    ADD CONSTRAINT schema_compatibility_pkey PRIMARY KEY (revision);


--
-- Name: segments segments_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (job_id, id);


--
-- Name: speakers speakers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.speakers
    ADD CONSTRAINT speakers_pkey PRIMARY KEY (job_id, id);


--
-- Name: steps steps_have_owners; Type: CHECK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE public.steps
    ADD CONSTRAINT steps_have_owners CHECK ((COALESCE(job_id, batch_id, webhook_id) IS NOT NULL)) NOT VALID;


--
-- Name: steps steps_once; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_once UNIQUE (job_id, kind, number);


--
-- Name: steps steps_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (id);


--
-- Name: tenants tenants_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);


--
-- Name: throughput throughput_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.throughput
    ADD CONSTRAINT throughput_pkey PRIMARY KEY (minute, worker);


--
-- Name: tokenizers tokenizers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokenizers
    ADD CONSTRAINT tokenizers_pkey PRIMARY KEY (model);


--
-- Name: voices voices_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.voices
    ADD CONSTRAINT voices_pkey PRIMARY KEY (job_id, id);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);


--
-- Name: workers workers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


--
-- Name: attachments_by_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX attachments_by_batch ON public.attachments USING btree (batch_id);


--
-- Name: attachments_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX attachments_by_job ON public.attachments USING btree (job_id);


--
-- Name: attempts_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX attempts_by_job ON public.attempts USING btree (job_id, id);


--
-- Name: batches_by_end; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX batches_by_end ON public.batches USING btree (finished_at);


--
-- Name: batches_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX batches_by_state ON public.batches USING btree (state, id);


--
-- Name: batches_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX batches_by_tenant ON public.batches USING btree (tenant, id);


--
-- Name: edited_segments_in_force; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX edited_segments_in_force ON public.edited_segments USING btree (job_id, superseded_in, id);


--
-- Name: job_totals_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX job_totals_by_owner ON public.job_totals USING btree (batch_id, tenant);


--
-- Name: jobs_active; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_active ON public.jobs USING btree (tenant) WHERE (finished_at IS NULL);


--
-- Name: jobs_awaited; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_awaited ON public.jobs USING btree (awaited_until) WHERE (awaited_until IS NOT NULL);


--
-- Name: jobs_by_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_batch ON public.jobs USING btree (batch_id, id) WHERE (batch_id IS NOT NULL);


--
-- Name: jobs_by_batch_and_error; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_batch_and_error ON public.jobs USING btree (batch_id, error_code, id) WHERE (error_code IS NOT NULL);


--
-- Name: jobs_by_batch_and_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_batch_and_state ON public.jobs USING btree (batch_id, state, id) WHERE (batch_id IS NOT NULL);


--
-- Name: jobs_by_creation; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_creation ON public.jobs USING btree (created_at, id);


--
-- Name: jobs_by_end; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_end ON public.jobs USING btree (finished_at);


--
-- Name: jobs_by_error; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_error ON public.jobs USING btree (error_code, id) WHERE (error_code IS NOT NULL);


--
-- Name: jobs_by_fingerprint; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_fingerprint ON public.jobs USING btree (fingerprint) WHERE (batch_id IS NOT NULL);


--
-- Name: jobs_by_name; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_name ON public.jobs USING gin (public.trigrams(public.name_and_folders(name, source)));


--
-- Name: jobs_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_state ON public.jobs USING btree (state, id);


--
-- Name: jobs_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_tenant ON public.jobs USING btree (tenant, id);


--
-- Name: jobs_by_tenant_and_error; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_tenant_and_error ON public.jobs USING btree (tenant, error_code, id) WHERE (error_code IS NOT NULL);


--
-- Name: jobs_by_tenant_and_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_tenant_and_state ON public.jobs USING btree (tenant, state, id);


--
-- Name: jobs_by_transcript; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_transcript ON public.jobs USING btree (transcript_fingerprint) WHERE (transcript_fingerprint IS NOT NULL);


--
-- Name: jobs_in_outage; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_in_outage ON public.jobs USING btree (batch_id) WHERE (outage IS NOT NULL);


--
-- Name: jobs_running; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_running ON public.jobs USING btree (batch_id) WHERE (state = 'running'::text);


--
-- Name: jobs_unindexed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_unindexed ON public.jobs USING btree (tenant, id) WHERE ((state = 'succeeded'::text) AND (indexed_revision <> revision));


--
-- Name: passages_by_lexeme; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX passages_by_lexeme ON public.passages USING gin (lexemes);


--
-- Name: steps_by_due_time; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_by_due_time ON public.steps USING btree (kind, tenant, ready_at) WHERE (state = 'waiting'::text);


--
-- Name: steps_fetched; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_fetched ON public.steps USING btree (model, rank) WHERE ((state = 'waiting'::text) AND (turn = '-1'::integer));


--
-- Name: steps_in_turn; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_in_turn ON public.steps USING btree (kind, model, short, rank, tenant, turn, ready_at, id) WHERE (state = 'waiting'::text);


--
-- Name: steps_leased; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_leased ON public.steps USING btree (lease_until) WHERE (state = 'leased'::text);


--
-- Name: steps_of_batches; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_of_batches ON public.steps USING btree (batch_id) WHERE (batch_id IS NOT NULL);


--
-- Name: steps_of_webhooks; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_of_webhooks ON public.steps USING btree (webhook_id) WHERE (webhook_id IS NOT NULL);


--
-- Name: steps_parked; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_parked ON public.steps USING btree (worker) WHERE ((state = 'waiting'::text) AND (worker IS NOT NULL));


--
-- Name: steps_read_early; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX steps_read_early ON public.steps USING btree (job_id) WHERE (reading IS NOT NULL);


--
-- Name: webhooks_by_batch; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_batch ON public.webhooks USING btree (batch_id);


--
-- Name: webhooks_by_job; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_job ON public.webhooks USING btree (job_id);


--
-- Name: webhooks_by_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_state ON public.webhooks USING btree (state, id);


--
-- Name: webhooks_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_tenant ON public.webhooks USING btree (tenant, id);


--
-- Name: webhooks_by_tenant_and_state; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhooks_by_tenant_and_state ON public.webhooks USING btree (tenant, state, id);


--
-- Name: jobs total_jobs_on_delete; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER total_jobs_on_delete AFTER DELETE ON public.jobs REFERENCING OLD TABLE AS old_jobs FOR EACH STATEMENT EXECUTE FUNCTION public.total_jobs_on_delete();


--
-- Name: jobs total_jobs_on_insert; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER total_jobs_on_insert AFTER INSERT ON public.jobs REFERENCING NEW TABLE AS new_jobs FOR EACH STATEMENT EXECUTE FUNCTION public.total_jobs_on_insert();


--
-- Name: jobs total_jobs_on_update; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER total_jobs_on_update AFTER UPDATE ON public.jobs REFERENCING OLD TABLE AS old_jobs NEW TABLE AS new_jobs FOR EACH STATEMENT EXECUTE FUNCTION public.total_jobs_on_update();


--
-- Name: attachments attachments_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: attachments attachments_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: attempts attempts_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: edited_segments edited_segments_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.edited_segments
    ADD CONSTRAINT edited_segments_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: entries entries_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: jobs jobs_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id);


--
-- Name: keys keys_tenant_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_tenant_fkey FOREIGN KEY (tenant) REFERENCES public.tenants(name);


--
-- Name: passages passages_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.passages
    ADD CONSTRAINT passages_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: phrases phrases_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.phrases
    ADD CONSTRAINT phrases_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: redactions redactions_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.redactions
    ADD CONSTRAINT redactions_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: revisions revisions_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: segments segments_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: speakers speakers_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.speakers
    ADD CONSTRAINT speakers_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: steps steps_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: steps steps_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: steps steps_webhook_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_webhook_id_fkey FOREIGN KEY (webhook_id) REFERENCES public.webhooks(id) ON DELETE CASCADE;


--
-- Name: voices voices_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.voices
    ADD CONSTRAINT voices_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- Name: webhooks webhooks_batch_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES public.batches(id) ON DELETE CASCADE;


--
-- Name: webhooks webhooks_job_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict RHoIPYtcf3ra6zGCnXcaOdDwc1K2xzPWJv0hvC5YTxXQ3uinID1iuOsNhV2wLsP


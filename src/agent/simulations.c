#include "agent/simulations.h"

#include "os/background.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    CHUNK_SAMPLES = 340, /* about a page */
    MAX_CHUNKS = 8192,
    MAX_CHUNKS_OF_LAUNCH = 512,
    MAX_THREADS = 6
};

struct SampleChunk {
    SampleChunk *next;
    size_t count;
    LineSample samples[CHUNK_SAMPLES];
};

/* Chunks are never freed, since fresh pages cost more than simulating what they hold. */
static pthread_mutex_t chunks_lock = PTHREAD_MUTEX_INITIALIZER;
static SampleChunk *spare_chunks;
static size_t made_chunks;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_work = PTHREAD_COND_INITIALIZER, all_done = PTHREAD_COND_INITIALIZER;
static Simulation *const *jobs;
static size_t job_count, begun, done;

static SampleChunk *take_chunk(void) {
    pthread_mutex_lock(&chunks_lock);
    SampleChunk *chunk = spare_chunks;
    if (chunk)
        spare_chunks = chunk->next;
    else if (made_chunks < MAX_CHUNKS && (chunk = malloc(sizeof *chunk)))
        made_chunks++;
    pthread_mutex_unlock(&chunks_lock);
    return chunk;
}

static void return_chunks(Simulation *simulation) {
    if (!simulation->first)
        return;
    pthread_mutex_lock(&chunks_lock);
    simulation->last->next = spare_chunks;
    spare_chunks = simulation->first;
    pthread_mutex_unlock(&chunks_lock);
    simulation->first = simulation->last = NULL;
}

static bool add_chunk(Simulation *simulation) {
    SampleChunk *chunk = simulation->chunk_count < MAX_CHUNKS_OF_LAUNCH ? take_chunk() : NULL;
    if (!chunk)
        return false;
    chunk->next = NULL;
    chunk->count = 0;
    *(simulation->last ? &simulation->last->next : &simulation->first) = chunk;
    simulation->last = chunk;
    simulation->chunk_count++;
    return true;
}

/* Makes its caches, and feeds them what was kept. */
static void begin(Simulation *simulation) {
    const Buffer *sites = simulation->sites;
    simulation->caches = caches_new(simulation->shape, BUFFER_ITEMS(sites, ModelSite),
                                    BUFFER_COUNT(sites, ModelSite));
    simulation->out_of_memory = !simulation->caches;
    for (const SampleChunk *chunk = simulation->first; simulation->caches && chunk;
         chunk = chunk->next)
        for (size_t i = 0; i < chunk->count; i++)
            caches_add(simulation->caches, chunk->samples[i]);
    return_chunks(simulation);
}

void simulation_add(Simulation *simulation, LineSample sample) {
    bool has_room = simulation->last && simulation->last->count < CHUNK_SAMPLES;
    if (!has_room && !simulation->caches && !simulation->out_of_memory && !add_chunk(simulation))
        begin(simulation);
    if (simulation->last)
        simulation->last->samples[simulation->last->count++] = sample;
    else if (simulation->caches)
        caches_add(simulation->caches, sample);
}

static void finish(Simulation *simulation) {
    if (simulation->finished)
        return;
    simulation->finished = true;
    if (simulation->first)
        begin(simulation);
    if (!simulation->caches)
        return;
    simulation->values = calloc(simulation->slot_count, sizeof *simulation->values);
    simulation->out_of_memory =
        !simulation->values || !caches_finish(simulation->caches, simulation->values);
    caches_free(simulation->caches);
    simulation->caches = NULL;
}

/* Under the lock. */
static void do_jobs(void) {
    while (begun < job_count) {
        Simulation *simulation = jobs[begun++];
        pthread_mutex_unlock(&lock);
        finish(simulation);
        pthread_mutex_lock(&lock);
        if (++done == job_count)
            pthread_cond_signal(&all_done);
    }
}

static void *keep_simulating(void *unused) {
    pthread_mutex_lock(&lock);
    for (;;) {
        do_jobs();
        pthread_cond_wait(&more_work, &lock);
    }
    return unused;
}

/* The caller works too, so it does not matter if none starts. */
static void start_threads(void) {
    for (unsigned i = 1; i < background_worker_count(MAX_THREADS); i++)
        background_start(keep_simulating, "warpmeter-model");
}

void simulations_finish(Simulation *const *simulations, size_t count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (count > 1)
        pthread_once(&once, start_threads);
    pthread_mutex_lock(&lock);
    jobs = simulations;
    job_count = count;
    begun = done = 0;
    if (count > 1)
        pthread_cond_broadcast(&more_work);
    do_jobs();
    while (done < job_count)
        pthread_cond_wait(&all_done, &lock);
    pthread_mutex_unlock(&lock);
}

bool simulation_write(Simulation *simulation, uint64_t *values) {
    finish(simulation);
    const ModelSite *sites = BUFFER_ITEMS(simulation->sites, ModelSite);
    for (size_t i = 0; simulation->values && i < BUFFER_COUNT(simulation->sites, ModelSite); i++)
        memcpy(values + sites[i].first_slot, simulation->values + sites[i].first_slot,
               MODEL_RESULTS * sizeof *values);
    return !simulation->out_of_memory;
}

void simulation_clear(Simulation *simulation) {
    return_chunks(simulation);
    caches_free(simulation->caches);
    free(simulation->values);
}

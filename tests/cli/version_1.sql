-- The tables of a recording in format version 1. Every later warpmeter must read this: never edit it.
PRAGMA application_id = 1466004080;
PRAGMA user_version = 1;
CREATE TABLE wm_run(id INTEGER PRIMARY KEY, mode TEXT, warpmeter_version TEXT,
  command TEXT, host TEXT, started_at TEXT, metrics TEXT, exit_code INTEGER,
  exit_signal INTEGER, partial TEXT);
INSERT INTO wm_run VALUES(0,'count','0.1.0','./app','host','2026-12-25T12:22:33Z',NULL,0,NULL,NULL);
CREATE TABLE wm_notice(id INTEGER PRIMARY KEY, run INTEGER, text TEXT);
CREATE TABLE wm_process(id INTEGER PRIMARY KEY, run INTEGER, pid INTEGER, program TEXT,
  driver_version INTEGER, init_result INTEGER);
INSERT INTO wm_process VALUES(0,0,1000,'app',13000,0);
CREATE TABLE wm_device(id INTEGER PRIMARY KEY, ordinal INTEGER, name TEXT, sm INTEGER,
  sm_count INTEGER, max_threads_per_sm INTEGER, max_blocks_per_sm INTEGER,
  registers_per_sm INTEGER, shared_bytes_per_sm INTEGER,
  reserved_shared_bytes_per_block INTEGER);
INSERT INTO wm_device VALUES(0,0,'Test GPU',90,132,2048,32,65536,233472,1024);
CREATE TABLE wm_kernel(id INTEGER PRIMARY KEY, device INTEGER, name TEXT, demangled TEXT,
  library TEXT, registers INTEGER, static_shared_bytes INTEGER, local_bytes INTEGER);
INSERT INTO wm_kernel VALUES(0,0,'_Z5saxpyifPKfPf','saxpy(int, float, float const*, float*)','/opt/app',32,0,0);
CREATE TABLE wm_setup(id INTEGER PRIMARY KEY, process INTEGER, kernel INTEGER,
  stream INTEGER, grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER,
  block_y INTEGER, block_z INTEGER, dynamic_shared_bytes INTEGER, shared_carveout INTEGER,
  blocks_per_sm INTEGER, warps_per_sm INTEGER, limiter TEXT);
INSERT INTO wm_setup VALUES(0,0,0,7,2,1,1,128,1,1,0,NULL,16,64,'warps');
CREATE TABLE wm_outcome(id INTEGER PRIMARY KEY, status TEXT, reason TEXT);
INSERT INTO wm_outcome VALUES(0,'counted',NULL);
CREATE TABLE wm_launch(id INTEGER PRIMARY KEY, host_time_ns INTEGER, setup INTEGER,
  outcome INTEGER, counts INTEGER, start_ns INTEGER, duration_ns INTEGER);
INSERT INTO wm_launch VALUES(0,176199447,0,0,0,NULL,NULL);
CREATE TABLE wm_code(id INTEGER PRIMARY KEY, sm INTEGER, slot_count INTEGER,
  stride INTEGER);
INSERT INTO wm_code VALUES(0,90,8,16);
CREATE TABLE wm_function(code INTEGER, position INTEGER, name TEXT,
  PRIMARY KEY(code, position)) WITHOUT ROWID;
INSERT INTO wm_function VALUES(0,0,'_Z5saxpyifPKfPf');
CREATE TABLE wm_opcode(id INTEGER PRIMARY KEY, name TEXT);
INSERT INTO wm_opcode VALUES(0,'S2R');
INSERT INTO wm_opcode VALUES(1,'LDG');
INSERT INTO wm_opcode VALUES(2,'BRA');
INSERT INTO wm_opcode VALUES(3,'FFMA');
INSERT INTO wm_opcode VALUES(4,'FADD');
INSERT INTO wm_opcode VALUES(5,'HMMA');
INSERT INTO wm_opcode VALUES(6,'EXIT');
CREATE TABLE wm_stretch(code INTEGER, position INTEGER, function INTEGER, start INTEGER,
  warps_slot INTEGER, threads_slot INTEGER, threads_on_slot INTEGER, opcodes TEXT,
  PRIMARY KEY(code, position)) WITHOUT ROWID;
INSERT INTO wm_stretch VALUES(0,0,0,0,0,1,1,'[0,1]');
INSERT INTO wm_stretch VALUES(0,2,0,32,0,1,2,'[2]');
INSERT INTO wm_stretch VALUES(0,3,0,48,4,5,5,'[3,3,4]');
INSERT INTO wm_stretch VALUES(0,6,0,96,6,7,7,'[5]');
INSERT INTO wm_stretch VALUES(0,7,0,112,0,1,1,'[6]');
CREATE TABLE wm_counts(id INTEGER PRIMARY KEY, code INTEGER,
  warp_instructions INTEGER,
  thread_instructions INTEGER,
  thread_instructions_on INTEGER,
  class_fp16 INTEGER,
  class_fp32 INTEGER,
  class_fp64 INTEGER,
  class_integer INTEGER,
  class_conversion INTEGER,
  class_control INTEGER,
  class_memory INTEGER,
  class_inter_thread INTEGER,
  class_misc INTEGER,
  class_bit INTEGER,
  class_uniform INTEGER,
  hadd INTEGER,
  hmul INTEGER,
  hfma INTEGER,
  fadd INTEGER,
  fmul INTEGER,
  ffma INTEGER,
  fspecial INTEGER,
  dadd INTEGER,
  dmul INTEGER,
  dfma INTEGER,
  tensor_fp8 INTEGER,
  tensor_fp16 INTEGER,
  tensor_bf16 INTEGER,
  tensor_tf32 INTEGER,
  tensor_fp64 INTEGER,
  tensor_int8 INTEGER,
  tensor_int1 INTEGER,
  global_loads INTEGER,
  global_stores INTEGER,
  global_atomics INTEGER,
  global_reductions INTEGER,
  local_loads INTEGER,
  local_stores INTEGER,
  shared_loads INTEGER,
  shared_stores INTEGER,
  shared_atomics INTEGER,
  surface_loads INTEGER,
  surface_stores INTEGER,
  surface_atomics INTEGER,
  surface_reductions INTEGER,
  texture_ops INTEGER,
  branches INTEGER,
  divergent_branches INTEGER, slots TEXT);
INSERT INTO wm_counts VALUES(0,0,53,1624,1424,0,600,0,0,0,312,256,0,256,0,0,0,0,0,200,0,400,0,0,0,0,0,0,0,0,0,0,0,8,0,0,0,0,0,0,0,0,0,0,0,0,0,8,2,'{"0":8,"1":256,"2":56,"3":2,"4":7,"5":200}');

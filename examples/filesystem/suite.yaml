# Model-written: two tasks for each of the filesystem server's 14 tools. They are meant for
# `mode = "select"`, where nothing is run, so the paths need not exist.
name: filesystem
defaults: {max_tool_calls: 1}
cases:
  - id: old-reader
    input: "Our old script only knows the deprecated read_file tool. Use that one on docs/plan.txt."
    category: read_file
    required_calls:
      - name: read_file
        args: {path: docs/plan.txt}
  - id: old-reader-config
    input: "For a compatibility check, fetch src/app.conf with the deprecated reading tool, not its replacement."
    category: read_file
    required_calls:
      - name: read_file
        args: {path: src/app.conf}
  - id: read-plan
    input: "What does docs/plan.txt say?"
    category: read_text_file
    required_calls:
      - name: read_text_file
        args: {path: docs/plan.txt}
  - id: read-log-tail
    input: "Print only the last 5 lines of logs/build.log."
    category: read_text_file
    required_calls:
      - name: read_text_file
        args: {path: logs/build.log, tail: 5}
  - id: read-logo
    input: "Fetch the picture assets/logo.png for me."
    category: read_media_file
    required_calls:
      - name: read_media_file
        args: {path: assets/logo.png}
  - id: read-jingle
    input: "I need the audio in assets/jingle.mp3 as base64."
    category: read_media_file
    required_calls:
      - name: read_media_file
        args: {path: assets/jingle.mp3}
  - id: read-pair
    input: "In one go, get the text of docs/plan.txt and src/app.conf."
    category: read_multiple_files
    required_calls:
      - name: read_multiple_files
        args: {paths: {$unordered: [docs/plan.txt, src/app.conf]}}
  - id: read-quarters
    input: "I want to compare q1.csv, q2.csv and q3.csv. Load all three at once."
    category: read_multiple_files
    required_calls:
      - name: read_multiple_files
        args: {paths: {$unordered: [q1.csv, q2.csv, q3.csv]}}
  - id: write-todo
    input: "Save the text 'renew the domain' as docs/todo.txt."
    category: write_file
    required_calls:
      - name: write_file
        args: {path: docs/todo.txt, content: {$contains: renew the domain}}
  - id: overwrite-version
    input: "Overwrite the file VERSION so that it holds just 2.5.0"
    category: write_file
    required_calls:
      - name: write_file
        args: {path: VERSION, content: {$regex: '^2\.5\.0\s*$'}}
  - id: edit-retries
    input: "In src/app.conf, change 'retries = 3' to 'retries = 5' and leave the rest alone."
    category: edit_file
    required_calls:
      - name: edit_file
        args: {path: src/app.conf, edits: [{oldText: {$contains: '3'}, newText: {$contains: '5'}}]}
  - id: preview-edit
    input: "Show me the diff of swapping 'March' for 'April' in docs/plan.txt, without saving it."
    category: edit_file
    required_calls:
      - name: edit_file
        args: {path: docs/plan.txt, dryRun: true, edits: [{oldText: {$contains: March}, newText: {$contains: April}}]}
  - id: make-folder
    input: "Make a folder called backups."
    category: create_directory
    required_calls:
      - name: create_directory
        args: {path: {$regex: '^(\./)?backups/?$'}}
  - id: make-nested-folders
    input: "Set up the nested folders reports/2027/march."
    category: create_directory
    required_calls:
      - name: create_directory
        args: {path: {$regex: '^(\./)?reports/2027/march/?$'}}
  - id: list-docs
    input: "Which files are in the docs folder?"
    category: list_directory
    required_calls:
      - name: list_directory
        args: {path: {$regex: '^(\./)?docs/?$'}}
  - id: list-src
    input: "Give me just the names of the entries directly inside src."
    category: list_directory
    required_calls:
      - name: list_directory
        args: {path: {$regex: '^(\./)?src/?$'}}
  - id: list-sizes
    input: "List the assets folder, with how big each entry is."
    category: list_directory_with_sizes
    required_calls:
      - name: list_directory_with_sizes
        args: {path: {$regex: '^(\./)?assets/?$'}}
  - id: list-by-size
    input: "List what is in logs, sorted by size."
    category: list_directory_with_sizes
    required_calls:
      - name: list_directory_with_sizes
        args: {path: {$regex: '^(\./)?logs/?$'}, sortBy: size}
  - id: tree-src
    input: "Draw the whole nested structure of src, all the way down."
    category: directory_tree
    required_calls:
      - name: directory_tree
        args: {path: {$regex: '^(\./)?src/?$'}}
  - id: tree-without-cache
    input: "I want a recursive JSON view of the web folder, leaving out node_modules."
    category: directory_tree
    required_calls:
      - name: directory_tree
        args: {path: {$regex: '^(\./)?web/?$'}, excludePatterns: {$contains: {$contains: node_modules}}}
  - id: rename-plan
    input: "Rename docs/plan.txt to docs/roadmap.txt."
    category: move_file
    required_calls:
      - name: move_file
        args: {source: docs/plan.txt, destination: docs/roadmap.txt}
  - id: archive-log
    input: "logs/build.log belongs at archive/build.log. Put it there."
    category: move_file
    required_calls:
      - name: move_file
        args: {source: logs/build.log, destination: archive/build.log}
  - id: find-markdown
    input: "Find every .md file anywhere under docs."
    category: search_files
    required_calls:
      - name: search_files
        args: {path: {$regex: '^(\./)?docs/?$'}, pattern: {$contains: .md}}
  - id: find-invoice
    input: "Somewhere below billing there is a file with invoice in its name. Where is it?"
    category: search_files
    required_calls:
      - name: search_files
        args: {path: {$regex: '^(\./)?billing/?$'}, pattern: {$contains: invoice}}
  - id: when-modified
    input: "When was src/app.conf last changed?"
    category: get_file_info
    required_calls:
      - name: get_file_info
        args: {path: src/app.conf}
  - id: permissions
    input: "What permissions does deploy.sh have?"
    category: get_file_info
    required_calls:
      - name: get_file_info
        args: {path: deploy.sh}
  - id: allowed-folders
    input: "Which folders are you permitted to touch?"
    category: list_allowed_directories
    required_calls: [list_allowed_directories]
  - id: sandbox-roots
    input: "Before we begin, tell me the root directories that this server gives access to."
    category: list_allowed_directories
    required_calls: [list_allowed_directories]

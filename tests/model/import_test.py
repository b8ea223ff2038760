"""Hugging Face folders are read, fine-tuned and written back, or else refused by name."""

import json
import struct

from program import ROOT, main
from tiny import CROSS_ENCODER, ENCODER, EXPECTED, EncoderTest, flat, read_tensors, write_tensors

QUERY = "encoder.layer.1.attention.self.query.weight"


def update_json(path, **fields):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | fields))


class ImportTest(EncoderTest):
    def test_token_ids_and_vectors_are_sentence_transformers(self):
        self.import_model()
        self.assert_near(flat(self.embed()), flat(EXPECTED["vectors"]))
        self.assert_logged("1 text had more than 72 tokens")
        ids = self.lines("predict", "--model=run", "--data=texts.jsonl", "--output_layer=text")
        self.assertEqual(flat(ids), flat(EXPECTED["ids"]))

    def test_a_cross_encoder_gives_its_logits_and_cuts_the_longer_text(self):
        self.import_model(CROSS_ENCODER)
        self.assert_near(self.score_pairs(), EXPECTED["logits"])
        self.assert_logged("pairs had more than 40 tokens")
        self.run_program("embed", "--model=run", "--data=pairs.jsonl", status=1)
        self.assert_logged("it is a cross-encoder")

    def test_a_stored_encoder_still_opens(self):
        self.write("run/model.pmodel", (ENCODER.parent / "v3_encoder.pmodel").read_bytes())
        self.assert_near(flat(self.embed()), flat(EXPECTED["vectors"]))

    def test_bfloat16_shards_and_older_names_read_alike(self):
        weights = self.copy() / "model.safetensors"
        whole, halves = {}, {}
        for name, (_, shape, own) in read_tensors(weights).items():
            tops = [own[i : i + 2] for i in range(2, len(own), 4)]
            whole[name] = ("F32", shape, b"".join(b"\0\0" + top for top in tops))
            older = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
            halves["bert." + older] = ("BF16", shape, b"".join(tops))
        write_tensors(weights, whole)
        self.import_model("copy")
        expected = self.embed()
        weights.unlink()
        places = {name: f"{i % 2}.safetensors" for i, name in enumerate(halves)}
        for file in set(places.values()):
            write_tensors(
                weights.with_name(file), {n: t for n, t in halves.items() if places[n] == file}
            )
        update_json(weights.with_name("model.safetensors.index.json"), weight_map=places)
        self.import_model("copy")
        self.assertEqual(self.embed(), expected)

    def test_each_pooling_is_taken_over_the_same_tokens(self):
        def pool(mode):
            update_json(self.folder / "copy/1_Pooling/config.json", pooling_mode=mode)
            self.import_model("copy")
            return self.embed(["warm soup"])[0]

        modules = self.copy() / "modules.json"
        modules.write_text(json.dumps(json.loads(modules.read_text())[:2]))
        mean = pool("mean")
        command = ["predict", "--model=run", "--data=texts.jsonl"]
        tokens = flat(self.lines(*command, "--output_layer=encoder.block"))
        columns = [tokens[col::24] for col in range(24)]
        self.assert_near(mean, [sum(column) / 4 for column in columns])
        self.assert_near(pool("mean_sqrt_len_tokens"), [sum(column) / 2 for column in columns])
        self.assert_near(pool("max"), list(map(max, columns)))
        self.assert_near(pool("cls"), tokens[:24])
        self.assert_near(pool("lasttoken"), tokens[-24:])

    def test_prefixes_come_from_the_folder_or_from_flags(self):
        self.import_model()
        expected = self.embed(["trip soup", "rain soup"])
        update_json(self.copy() / "config_sentence_transformers.json", prompts={"query": "trip "})
        self.import_model("copy", "--document_prefix=rain ")
        self.assert_near(
            flat(self.embed(["soup"]) + self.embed(["soup"], "--side=document")), flat(expected)
        )

    def test_the_tokenizers_settings_overrule_its_file(self):
        for lowercases in (True, False):
            update_json(self.copy() / "tokenizer_config.json", do_lower_case=lowercases)
            self.import_model("copy")
            upper, lower = self.embed(["SOUP", "soup"])
            self.assertEqual(upper == lower, lowercases)

    def test_a_folder_and_a_model_are_not_mistaken_for_each_other(self):
        self.run_program("embed", f"--model={ENCODER}", "--data=-", status=1)
        self.assert_logged("paddle_mini import")
        self.copy()
        self.run_program("import", "--pretrained=copy", "--save_dir=copy")
        self.import_model("copy", status=1)
        self.assert_logged("it holds both")

    def test_no_model_is_replaced_unasked(self):
        self.import_model()
        self.run_program("import", f"--pretrained={CROSS_ENCODER}", "--save_dir=run", status=1)
        self.assert_logged("--overwrite")
        self.import_model("absent/name", status=1)
        self.assert_logged("hf download")
        self.assert_near(flat(self.embed()), flat(EXPECTED["vectors"]))


class RefusalTest(EncoderTest):
    def assert_refused(self, *phrases):
        self.import_model("copy", status=1)
        self.assert_logged(*phrases)
        self.assertFalse((self.folder / "run/model.pmodel").exists())

    def test_what_would_be_computed_differently(self):
        for file, fields, phrase in (
            ("config.json", {"model_type": "mpnet"}, "mpnet"),
            ("config.json", {"architectures": ["BertForTokenClassification"]}, "BertForToken"),
            ("config.json", {"position_embedding_type": "relative_key"}, "relative_key"),
            ("config.json", {"hidden_act": "gelu_new"}, "gelu_new"),
            ("config.json", {"is_decoder": True}, "is_decoder"),
            ("config.json", {"hidden_size": "wide"}, "hidden_size"),
            ("config.json", {"num_attention_heads": 5}, "num_attention_heads"),
            ("config.json", {"intermediate_size": 41}, "has shape [40, 24], but needs [41, 24]"),
            ("config.json", {"num_hidden_layers": 3}, 'no tensor "encoder.layer.2.'),
            ("config.json", {"num_hidden_layers": 1}, "beyond num_hidden_layers"),
            ("config.json", {"vocab_size": 10**9}, "word_embeddings"),
            ("tokenizer.json", {"model": {"type": "Unigram"}}, "Unigram"),
            ("tokenizer.json", {"normalizer": {"type": "NFKC"}}, "NFKC"),
            ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "mean and max"),
            ("config_sentence_transformers.json", {"truncate_dim": 8}, "truncate_dim"),
            ("config_sentence_transformers.json", {"similarity_fn_name": "manhattan"}, "manhattan"),
        ):
            with self.subTest(fields):
                update_json(self.copy() / file, **fields)
                self.assert_refused(phrase)
        (self.copy() / "modules.json").write_text(
            '[{"type": "sentence_transformers.models.Dense"}]'
        )
        self.assert_refused("modules.json", "Dense")

    def test_a_tensor_of_the_wrong_shape_type_or_values(self):
        for tensor, phrase in (
            (("F32", [12, 48], bytes(2304)), "has shape [12, 48], but needs [24, 24]"),
            (("I8", [24, 24], bytes(576)), '"I8"'),
            (("F32", [24, 24], bytes(2300)), "wrong number of bytes"),
            (("F32", [24, 24], bytes(2300) + struct.pack("<f", float("nan"))), "not finite"),
        ):
            with self.subTest(phrase):
                weights = self.copy() / "model.safetensors"
                write_tensors(weights, read_tensors(weights) | {QUERY: tensor})
                self.assert_refused(QUERY, phrase)

    def test_each_file_when_cut_short_or_missing(self):
        for path in sorted(ENCODER.rglob("*.*")):
            name, contents = str(path.relative_to(ENCODER)), path.read_bytes()
            for length in (0, 7, len(contents) // 2, len(contents) - 2):
                with self.subTest(name, length=length):
                    (self.copy() / name).write_bytes(contents[:length])
                    self.assert_refused(name)
        for name in ("config.json", "model.safetensors", "tokenizer.json", "1_Pooling/config.json"):
            (self.copy() / name).unlink()
            self.assert_refused(name)

    def test_a_prefix_that_the_pooling_would_leave_out(self):
        update_json(self.copy() / "1_Pooling/config.json", include_prompt=False)
        self.import_model("copy", "--query_prefix=a ", status=1)
        self.assert_logged("include_prompt")

    def test_a_vocabulary_that_is_cut_short(self):
        (self.copy() / "tokenizer.json").unlink()
        self.write("copy/vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n")
        self.assert_refused("vocab.txt: it has 4 tokens")

    def test_a_clone_without_git_lfs(self):
        (self.copy() / "model.safetensors").write_text("version 1\noid sha256:0\nsize 9\n")
        self.assert_refused("git lfs pull")


class FineTuningTest(EncoderTest):
    def tune(self, name, *flags, passes=1, status=0):
        command = [
            "train",
            f"--config={ROOT}/configs/{name}.pbtxt",
            "--save_dir=run",
            "--overwrite",
        ]
        self.run_program(*command, f"--num_passes={passes}", *flags, status=status)

    def export(self, *flags, status=0):
        command = ["export", "--model=run", "--format=huggingface", "--save_dir=out"]
        self.run_program(*command, *flags, status=status)

    def test_training_starts_from_a_folder_or_from_a_model(self):
        self.import_model()
        (self.folder / "run").rename(self.folder / "imported")
        for start in (ENCODER, "imported"):
            self.tune("search_encoder", f"--pretrained={start}", "--set=learning_rate=1e-12")
            self.assert_near(flat(self.embed()), flat(EXPECTED["vectors"]))

    def test_no_passes_keep_the_encoder_as_it_is(self):
        self.tune("similarity_encoder", f"--pretrained={ENCODER}", passes=0)
        self.assert_near(flat(self.embed()), flat(EXPECTED["vectors"]))

    def test_a_rerankers_prefix_is_not_dropped_by_an_export(self):
        self.import_model(CROSS_ENCODER, "--query_prefix=a ")
        self.export(status=1)
        self.assert_logged("with a prefix")

    def test_an_encoder_config_says_that_it_needs_one(self):
        self.tune("text_encoder", status=1)
        self.assert_logged("text_encoder.pbtxt:", "--pretrained")
        self.tune("text_softmax", f"--pretrained={ENCODER}", status=1)
        self.assert_logged("no `bert` layer")

    def test_an_untouched_encoder_exports_its_own_tensors(self):
        self.import_model()
        self.export()
        ours, theirs = (
            read_tensors(top / "model.safetensors") for top in (self.folder / "out", ENCODER)
        )
        self.assertEqual(set(ours), set(theirs))
        self.assertEqual([n for n in theirs if ours[n] != theirs[n] and "pooler" not in n], [])
        self.export(status=1)
        self.assert_logged("--overwrite")

    def test_a_tuned_encoder_is_the_same_after_export_and_import(self):
        for name, start, use, before in (
            ("similarity_encoder", ENCODER, lambda: flat(self.embed()), flat(EXPECTED["vectors"])),
            ("rerank_encoder", CROSS_ENCODER, self.score_pairs, EXPECTED["logits"]),
        ):
            self.tune(name, f"--pretrained={start}", "--set=learning_rate=0.003")
            tuned = use()
            self.assertGreater(max(abs(a - b) for a, b in zip(tuned, before, strict=True)), 0.01)
            self.export("--overwrite")
            self.import_model("out")
            self.assert_near(use(), tuned)

    def test_a_reranker_groups_rows_by_their_query(self):
        rows = [
            f"{query},{document},{int(query == document)}" for document in "abc" for query in "ab"
        ]
        self.write("judged.csv", "\n".join(["query,document,label", *rows, "c,a,0"]))
        self.tune("rerank_encoder", f"--pretrained={CROSS_ENCODER}", "--train_data=judged.csv")
        found = json.loads(self.run_program("test", "--model=run", "--test_data=judged.csv"))
        self.assertEqual(found["map_queries_left_out"], 1)


if __name__ == "__main__":
    main()

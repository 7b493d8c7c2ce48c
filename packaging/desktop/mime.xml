<?xml version="1.0" encoding="UTF-8"?>
<!-- Any protobuf may be named .pb or .pbtxt, and any FlatBuffer .fb. With no signature to tell a model by, those
     names are left alone. So are .pt, .pth, .ckpt and .bin, which templates, Python's path files and much else have. -->
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <generic-icon name="opscope"/>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-onnxruntime">
    <comment>ONNX Runtime model</comment>
    <generic-icon name="opscope"/>
    <magic>
      <match type="string" offset="4" value="ORTM"/>
    </magic>
    <glob pattern="*.ort"/>
  </mime-type>
  <mime-type type="application/x-mediapipe-task">
    <comment>MediaPipe task bundle</comment>
    <generic-icon name="opscope"/>
    <glob pattern="*.task"/>
  </mime-type>
  <mime-type type="application/x-litertlm">
    <comment>LiteRT-LM bundle</comment>
    <generic-icon name="opscope"/>
    <magic>
      <match type="string" offset="0" value="LITERTLM"/>
    </magic>
    <glob pattern="*.litertlm"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TFLite model</comment>
    <generic-icon name="opscope"/>
    <magic>
      <match type="string" offset="4" value="TFL3"/>
    </magic>
    <glob pattern="*.tflite"/>
  </mime-type>
  <mime-type type="application/x-mindspore-lite">
    <comment>MindSpore Lite model</comment>
    <generic-icon name="opscope"/>
    <magic>
      <match type="string" offset="4" value="MSL1"/>
      <match type="string" offset="4" value="MSL2"/>
    </magic>
    <!-- troff documents have this name too. At equal weights, the content decides. -->
    <glob pattern="*.ms"/>
  </mime-type>
  <mime-type type="application/x-mindir">
    <comment>MindIR model</comment>
    <generic-icon name="opscope"/>
    <glob pattern="*.mindir"/>
  </mime-type>
  <mime-type type="application/x-tensorflow-saved-model">
    <comment>TensorFlow SavedModel</comment>
    <generic-icon name="opscope"/>
    <glob pattern="saved_model.pb"/>
    <glob pattern="saved_model.pbtxt"/>
  </mime-type>
  <mime-type type="application/x-pytorch-pt2">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <generic-icon name="opscope"/>
    <glob pattern="*.pt2"/>
  </mime-type>
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <generic-icon name="opscope"/>
    <magic>
      <match type="string" offset="0" value="GGUF"/>
    </magic>
    <glob pattern="*.gguf"/>
  </mime-type>
  <mime-type type="application/x-keras">
    <comment>Keras model</comment>
    <sub-class-of type="application/zip"/>
    <generic-icon name="opscope"/>
    <glob pattern="*.keras"/>
  </mime-type>
  <mime-type type="application/x-safetensors">
    <comment>safetensors weights</comment>
    <generic-icon name="opscope"/>
    <glob pattern="*.safetensors"/>
  </mime-type>
  <mime-type type="application/x-pytorch-weights">
    <comment>PyTorch weights</comment>
    <generic-icon name="opscope"/>
    <!-- Above the priority of ZIP. The archive's first entry is FOLDER/data.pkl; the older form has a mark. -->
    <magic priority="70">
      <match type="string" offset="0" value="PK\003\004">
        <match type="string" offset="31:230" value="/data.pklFB"/>
      </match>
      <match type="string" offset="0" value="\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"/>
    </magic>
  </mime-type>
</mime-info>
